//! The calibration that a model file carries in two tensors, which `corehum-learn` writes.

use corehum_engine::format::Program;
use corehum_engine::screening::{EMBEDDING, Region, Screening};
use serde::Deserialize;

use crate::Error;
use crate::array::Array;
use crate::described::Tensors;
use crate::error::ensure;

/// The tensor of a [`Region`]'s centres.
pub const CENTRES_TENSOR: &str = "corehum.familiar.centres";
/// The tensor of a [`Region`]'s whitening.
pub const WHITENING_TENSOR: &str = "corehum.familiar.whitening";
/// The key, in the file's metadata, of the channel that it was calibrated on.
pub const CHANNEL_KEY: &str = "corehum.channel";

/// The `screening` table of a description.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScreeningSpec {
    tolerance: Option<f32>,
}

/// The number of values in the embedding of `program`.
pub fn embedding_width(program: &Program) -> Result<usize, Error> {
    let embedding = program.outputs.iter().find(|output| output.name == EMBEDDING);
    embedding.map(|embedding| embedding.size()).ok_or_else(|| {
        Error::new("the model has no `embedding` output to calibrate; name a layer for it under `outputs`")
    })
}

/// Refuses a tolerance that can only be a mistake.
pub fn check_tolerance(tolerance: f32) -> Result<(), Error> {
    ensure!((0.01..=100.0).contains(&tolerance), "the tolerance is {tolerance}; expected 0.01 to 100");
    Ok(())
}

/// Scales a [`Region`]'s `whitening` so that its edge lies `tolerance` times as far from the centres.
pub fn widen(whitening: &mut [f32], tolerance: f32) -> Result<(), Error> {
    check_tolerance(tolerance)?;
    whitening.iter_mut().for_each(|weight| *weight /= tolerance);
    Ok(())
}

/// The two tensors, the channel, and the tolerance that the description asks for.
pub(crate) struct StoredCalibration {
    centres: Array<'static>,
    whitening: Array<'static>,
    tolerance: f32,
    channel: Option<String>,
}

impl StoredCalibration {
    pub fn take(tensors: &mut Tensors<'_>, spec: &ScreeningSpec) -> Result<Option<Self>, Error> {
        if !tensors.contains(CENTRES_TENSOR) {
            return Ok(None);
        }
        let (centres, whitening) =
            (tensors.take(CENTRES_TENSOR)?.into_owned(), tensors.take(WHITENING_TENSOR)?.into_owned());
        let channel = tensors.metadata(CHANNEL_KEY).map(str::to_owned);
        Ok(Some(Self { centres, whitening, tolerance: spec.tolerance.unwrap_or(1.0), channel }))
    }

    /// Puts it into an otherwise finished program.
    pub fn attach(self, program: &mut Program) -> Result<(), Error> {
        let (width, shape) = (embedding_width(program)?, self.centres.shape());
        let fits = matches!(*shape, [_, found] if found == width);
        ensure!(fits, "tensor `{CENTRES_TENSOR}` has shape {shape:?}; expected [centres, {width}]");
        let mut whitening = self.whitening.shaped(&[width, width])?.to_vec();
        widen(&mut whitening, self.tolerance)?;
        let (centres, whitening) = (program.constants.push(self.centres.values()), program.constants.push(&whitening));
        program.screening = Screening::Calibrated(Region { centres, whitening });
        program.channel = self.channel;
        Ok(())
    }
}
