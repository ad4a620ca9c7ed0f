//! The calibration that a model file carries in two tensors, which `corehum-learn` writes.

use corehum_engine::format::Program;
use corehum_engine::screening::{EMBEDDING, Region, Screening};
use serde::Deserialize;

use crate::Error;
use crate::error::ensure;
use crate::tensors::Tensors;

/// The tensor of a [`Region`]'s centres.
pub const CENTRES_TENSOR: &str = "corehum.familiar.centres";
/// The tensor of a [`Region`]'s whitening.
pub const WHITENING_TENSOR: &str = "corehum.familiar.whitening";

/// The `screening` table of a description.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScreeningSpec {
    tolerance: Option<f32>,
}

/// The number of values in the embedding of `program`.
pub fn embedding_width(program: &Program) -> Result<usize, Error> {
    let embedding = program.network.outputs.iter().find(|output| output.name == EMBEDDING);
    embedding.map(|embedding| embedding.size()).ok_or_else(|| {
        Error::new("the model has no `embedding` output to calibrate; name a layer for it under `outputs`")
    })
}

/// Scales a [`Region`]'s `whitening` so that its edge lies `tolerance` times as far from the centres.
pub fn widen(whitening: &mut [f32], tolerance: f32) -> Result<(), Error> {
    ensure!((0.01..=100.0).contains(&tolerance), "the tolerance is {tolerance}; expected 0.01 to 100");
    whitening.iter_mut().for_each(|weight| *weight /= tolerance);
    Ok(())
}

/// Moves a model file's calibration into its otherwise finished program.
pub(crate) fn attach(spec: &ScreeningSpec, tensors: &mut Tensors<'_>, program: &mut Program) -> Result<(), Error> {
    if !tensors.contains(CENTRES_TENSOR) {
        return Ok(());
    }
    let (width, centres) = (embedding_width(program)?, tensors.take(CENTRES_TENSOR)?);
    let fits = matches!(centres.shape[..], [_, found] if found == width);
    ensure!(fits, "tensor `{CENTRES_TENSOR}` has shape {:?}; expected [centres, {width}]", centres.shape);
    let mut whitening = tensors.take_shaped(WHITENING_TENSOR, &[width, width])?;
    widen(&mut whitening, spec.tolerance.unwrap_or(1.0))?;
    let region =
        Region { centres: program.constants.push(&centres.values), whitening: program.constants.push(&whitening) };
    program.screening = Screening::Calibrated(region);
    Ok(())
}
