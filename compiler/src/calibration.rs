//! The calibration that a model file carries in tensors of its own, which `corehum-learn` writes.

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
/// The tensor of the one error above which an autoencoder calls a window abnormal.
pub const THRESHOLD_TENSOR: &str = "corehum.reconstruction.threshold";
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

/// The tensors, the channel, and the tolerance that the description asks for.
pub(crate) struct StoredCalibration {
    /// The centres and the whitening.
    region: Option<[Array<'static>; 2]>,
    threshold: Option<Array<'static>>,
    tolerance: f32,
    channel: Option<String>,
}

impl StoredCalibration {
    pub fn take(tensors: &mut Tensors<'_>, spec: &ScreeningSpec) -> Result<Option<Self>, Error> {
        let (has_region, has_threshold) = (tensors.contains(CENTRES_TENSOR), tensors.contains(THRESHOLD_TENSOR));
        let mut take = |name| tensors.take(name).map(Array::into_owned);
        let region = if has_region { Some([take(CENTRES_TENSOR)?, take(WHITENING_TENSOR)?]) } else { None };
        let threshold = has_threshold.then(|| take(THRESHOLD_TENSOR)).transpose()?;
        let (channel, tolerance) = (tensors.metadata(CHANNEL_KEY).map(str::to_owned), spec.tolerance.unwrap_or(1.0));
        Ok((has_region || has_threshold).then_some(Self { region, threshold, tolerance, channel }))
    }

    /// Puts the part that suits its task into an otherwise finished program.
    pub fn attach(self, program: &mut Program) -> Result<(), Error> {
        if let Screening::Reconstruction(reconstruction) = &mut program.screening {
            check_tolerance(self.tolerance)?;
            let stored = self.threshold.as_ref().map(|threshold| threshold.shaped(&[1])).transpose()?;
            reconstruction.threshold = stored.map(|stored| stored[0] * self.tolerance);
        } else if let Some([centres, whitening]) = &self.region {
            let (width, shape) = (embedding_width(program)?, centres.shape());
            let fits = matches!(*shape, [_, found] if found == width);
            ensure!(fits, "tensor `{CENTRES_TENSOR}` has shape {shape:?}; expected [centres, {width}]");
            let mut whitening = whitening.shaped(&[width, width])?.to_vec();
            widen(&mut whitening, self.tolerance)?;
            let (centres, whitening) = (program.constants.push(centres.values()), program.constants.push(&whitening));
            program.screening = Screening::Calibrated(Region { centres, whitening });
        }
        program.channel = self.channel;
        Ok(())
    }
}
