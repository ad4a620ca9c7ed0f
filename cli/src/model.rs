//! Opening a plan, or a self-describing model that is compiled on the spot.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result};
use corehum_compiler::Options;
use corehum_engine::{Isa, Plan, format::Program, limits::FILE_BYTES};

/// Opens a plan or a safetensors model. Its content decides which, not its name.
pub fn open(path: &Path) -> Result<Plan> {
    let isa = Isa::from_environment()?;
    let load = || {
        let mut file = BufReader::new(File::open(path)?);
        // A safetensors file starts with the length of its JSON header.
        if !matches!(file.fill_buf()?, [_, _, _, _, 0, 0, 0, 0, b'{', ..]) {
            return Ok(Plan::from_program(Program::read(file, path)?, isa)?);
        }
        FILE_BYTES.check(file.get_ref().metadata()?.len())?;
        let mut model = Vec::new();
        file.take(FILE_BYTES.most + 1).read_to_end(&mut model)?;
        FILE_BYTES.check(model.len())?;
        compile(&model, isa)
    };
    load().with_context(|| path.display().to_string())
}

/// Compiles a self-describing model.
pub fn compile(model: &[u8], isa: Isa) -> Result<Plan> {
    Ok(corehum_compiler::prepare(model, &Options::default(), isa)?)
}
