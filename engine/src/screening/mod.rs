//! Deciding whether a window may have a label, and what else is known about it. See `docs/screening.md`.

mod baseline;
mod finding;
mod indicators;
mod region;
mod sensor;

use std::ops::Range;

pub use baseline::{MovedBand, MovedBands};
pub use finding::{Finding, Symptom};
pub use indicators::{Indicators, Mains, Meter};
pub use region::{CENTRES, EMBEDDING_WIDTH};
use region::{Gauge, Nearest};
pub use sensor::{Quantisation, SensorCheck, Source};

pub use crate::format::{Baseline, EMBEDDING, FrequencyBand, Region, Screening};
use crate::format::{LOGITS, Program};
use crate::{Error, Isa};

/// A baseline's score is on its way to an alarm when it stays above this.
pub const EARLY_WARNING: f32 = 0.75;

/// The sound between the harmonics of a hum, which is not locked to the mains and never decides a label.
#[derive(Clone, Debug)]
pub struct Background<'a> {
    /// How far it is from all that was learnt. Weather takes it above 1 for a while, and a failed fan for good.
    pub score: f32,
    /// Its bands that have moved.
    pub moved_bands: MovedBands<'a>,
}

/// A verified [`Screening`].
pub(crate) struct Screen(Option<Learnt>);

struct Learnt {
    gauge: Gauge,
    embedding: Range<usize>,
    /// A baseline's bands, and the place of the logits that it writes.
    baseline: Option<(Vec<FrequencyBand>, Range<usize>)>,
}

/// What a plan's learnt screening made of one embedding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict<'a> {
    nearest: Nearest<'a>,
    bands: Option<&'a [FrequencyBand]>,
}

impl Screen {
    pub fn new(program: &Program, isa: Isa) -> Result<Self, Error> {
        let (region, baseline) = match &program.screening {
            Screening::Uncalibrated => return Ok(Self(None)),
            Screening::Calibrated(region) => (region, None),
            Screening::Baseline(baseline) => (&baseline.region, Some(baseline)),
        };
        let output = |name: &str| {
            let output = program.outputs.iter().find(|output| output.name == name);
            output.map(|output| output.range()).ok_or_else(|| Error::Invalid(format!("it has no `{name}` to screen")))
        };
        let embedding = output(EMBEDDING)?;
        let baseline = baseline.map(|baseline| {
            baseline.verify(embedding.len(), program.labels.names.len())?;
            Ok::<_, Error>((baseline.bands.clone(), output(LOGITS)?))
        });
        let gauge = Gauge::new(region, &program.constants, embedding.len(), isa)?;
        Ok(Self(Some(Learnt { gauge, embedding, baseline: baseline.transpose()? })))
    }

    pub fn scratch_len(&self) -> usize {
        self.0.as_ref().map_or(0, |learnt| learnt.gauge.scratch_len())
    }

    /// Judges the embedding that the network has left in `arena`.
    pub fn judge(&self, arena: &mut [f32], scratch: &mut [f32]) -> Option<Verdict<'_>> {
        let Learnt { gauge, embedding, baseline } = self.0.as_ref()?;
        let nearest = gauge.nearest(&arena[embedding.clone()], scratch);
        if let Some((_, logits)) = baseline {
            let finite = arena[embedding.clone()].iter().all(|value| value.is_finite());
            let values = if finite { baseline::logits(nearest.distance) } else { [f32::NAN; 2] };
            arena[logits.clone()].copy_from_slice(&values);
        }
        Some(Verdict { nearest, bands: baseline.as_ref().map(|(bands, _)| &bands[..]) })
    }
}

impl<'a> Verdict<'a> {
    pub fn novelty(self) -> Option<f32> {
        self.bands.is_none().then_some(self.nearest.distance)
    }

    pub fn score(self) -> Option<f32> {
        self.bands.map(|_| self.nearest.distance)
    }

    pub fn moved_bands(self, embedding: &'a [f32]) -> MovedBands<'a> {
        MovedBands::new(self.bands.unwrap_or_default(), embedding, self.nearest.centre, self.nearest.distance > 1.0)
    }
}
