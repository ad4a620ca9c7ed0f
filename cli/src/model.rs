//! Opening a plan, or a self-describing model that is compiled on the spot.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
};

use anyhow::{Context, Result};
use corehum_compiler::{ModelFile, OnnxOptions, Options, is_onnx};
use corehum_engine::{Isa, Plan, format::Program};

/// Opens a plan, or a safetensors or ONNX model. Its content decides which, not its name.
pub fn open(path: &Path) -> Result<Plan> {
    let isa = Isa::from_environment()?;
    let load = || {
        let mut file = BufReader::new(File::open(path)?);
        let start = file.fill_buf()?;
        // A safetensors file starts with the length of its JSON header.
        if !matches!(start, [_, _, _, _, 0, 0, 0, 0, b'{', ..]) && !is_onnx(start) {
            return Ok(Plan::from_program(Program::read(file, path)?, isa)?);
        }
        let onnx = OnnxOptions { path: Some(path.to_owned()), ..OnnxOptions::default() };
        let options = Options { onnx, ..Options::default() };
        anyhow::Ok(corehum_compiler::prepare(ModelFile::from_reader(file, path)?, &options, isa)?)
    };
    load().with_context(|| path.display().to_string())
}

/// Compiles a self-describing model.
pub fn compile(model: impl AsRef<[u8]>, isa: Isa) -> Result<Plan> {
    Ok(corehum_compiler::prepare(model, &Options::default(), isa)?)
}
