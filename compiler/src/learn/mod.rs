//! What is learnt from recordings after training.

use corehum_engine::format::Program;
use serde::Deserialize;

use crate::Error;
use crate::tensors::Tensors;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScreeningSpec {}

/// Moves a model file's calibration into its otherwise finished program.
pub(crate) fn attach(_: &ScreeningSpec, _: &mut Tensors<'_>, _: &mut Program) -> Result<(), Error> {
    Ok(())
}
