//! Opening a plan, or a self-describing model that is compiled on the spot.

use std::path::Path;

use anyhow::{Context, Result};
use corehum_compiler::Options;
use corehum_engine::{Error, Isa, Plan, format::Program};

/// Opens a plan or a safetensors model. Its content decides which, not its name.
pub fn open(path: &Path) -> Result<Plan> {
    let (isa, bytes) = (Isa::from_environment()?, Plan::read_file(path)?);
    from_bytes(bytes, isa).with_context(|| path.display().to_string())
}

/// Takes the bytes so as to free them before the weights are packed.
pub fn from_bytes(bytes: Vec<u8>, isa: Isa) -> Result<Plan> {
    // A safetensors file starts with the length of its JSON header.
    let is_safetensors = matches!(bytes[..], [_, _, _, _, 0, 0, 0, 0, b'{', ..]);
    let program = match Program::from_bytes(&bytes) {
        Err(Error::NotAPlan) if is_safetensors => corehum_compiler::compile(&bytes, &Options::default())?,
        program => program?,
    };
    drop(bytes);
    Ok(Plan::from_program(program, isa)?)
}
