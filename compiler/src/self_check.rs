//! A model file's test input and expected values.

use corehum_engine::format::Program;

use crate::tensors::Tensors;
use crate::{Error, Options};

/// Moves them into the otherwise finished program.
pub fn attach(_: &mut Tensors<'_>, _: &Options, _: &mut Program) -> Result<(), Error> {
    Ok(())
}
