//! Judging a window's outputs by what its plan has learnt.

use std::ops::Range;

use corehum_kernels::Isa;

use super::baseline::{self, MovedBands};
use super::finding::{Finding, Symptom};
use super::hum::{HumGauge, HumVerdict};
use super::region::{Gauge, Nearest};
use crate::error::Error;
use crate::format::{Baseline, EMBEDDING, FrequencyBand, LINES, LOGITS, Program, Screening};
use crate::status::Status;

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
    baseline: Option<VerifiedBaseline>,
}

struct VerifiedBaseline {
    bands: Vec<FrequencyBand>,
    /// The place of the logits that it writes.
    logits: Range<usize>,
    /// With the place of its lines.
    hum: Option<(HumGauge, Range<usize>)>,
}

/// What a [`Screen`] made of one window.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict<'a> {
    embedding: &'a [f32],
    nearest: Nearest<'a>,
    /// Present for a baseline.
    bands: Option<&'a [FrequencyBand]>,
    hum: Option<HumVerdict<'a>>,
}

impl Screen {
    pub fn new(program: &Program, isa: Isa) -> Result<Self, Error> {
        let (region, baseline) = match &program.screening {
            Screening::Uncalibrated => return Ok(Self(None)),
            Screening::Calibrated(region) => (region, None),
            Screening::Baseline(baseline) => (&baseline.region, Some(baseline)),
        };
        let embedding = place_of(program, EMBEDDING)?;
        let baseline =
            baseline.map(|baseline| VerifiedBaseline::new(baseline, program, embedding.len())).transpose()?;
        let gauge = Gauge::new(region, &program.constants, embedding.len(), isa)?;
        Ok(Self(Some(Learnt { gauge, embedding, baseline })))
    }

    pub fn scratch_len(&self) -> usize {
        self.0.as_ref().map_or(0, |learnt| learnt.gauge.scratch_len())
    }

    /// Judges the outputs that the network has left in `arena`, which it hands back with a baseline's logits in it.
    pub fn judge<'a>(&'a self, arena: &'a mut [f32], scratch: &mut [f32]) -> (Option<Verdict<'a>>, &'a [f32]) {
        let Some(Learnt { gauge, embedding, baseline }) = &self.0 else { return (None, arena) };
        let nearest = gauge.nearest(&arena[embedding.clone()], scratch);
        let hum = baseline.as_ref().and_then(|baseline| baseline.hum.as_ref());
        let hum = hum.map(|(gauge, lines)| (gauge, lines, gauge.nearest(arena[lines.clone()].as_chunks().0)));
        if let Some(VerifiedBaseline { logits, .. }) = baseline {
            let judged = [Some(embedding), hum.map(|(_, lines, _)| lines)].into_iter().flatten();
            let finite = judged.flat_map(|place| &arena[place.clone()]).all(|value| value.is_finite());
            let score = hum.map_or(nearest.distance, |(.., (_, score))| score);
            arena[logits.clone()].copy_from_slice(&if finite { baseline::logits(score) } else { [f32::NAN; 2] });
        }
        let arena = &*arena;
        let hum = hum.map(|(gauge, lines, state)| gauge.verdict(arena[lines.clone()].as_chunks().0, state));
        let bands = baseline.as_ref().map(|baseline| &baseline.bands[..]);
        (Some(Verdict { embedding: &arena[embedding.clone()], nearest, bands, hum }), arena)
    }
}

impl VerifiedBaseline {
    fn new(baseline: &Baseline, program: &Program, width: usize) -> Result<Self, Error> {
        baseline.verify(width, program.labels.names.len())?;
        let hum = baseline.hum.as_ref().map(|hum| {
            let lines = place_of(program, LINES)?;
            Error::require(lines.len() == 2 * hum.lines.len(), "the lines of the hum do not fit their output")?;
            Ok::<_, Error>((HumGauge::new(hum, &program.constants)?, lines))
        });
        Ok(Self { bands: baseline.bands.clone(), logits: place_of(program, LOGITS)?, hum: hum.transpose()? })
    }
}

fn place_of(program: &Program, name: &str) -> Result<Range<usize>, Error> {
    let output = program.outputs.iter().find(|output| output.name == name);
    output.map(|output| output.range()).ok_or_else(|| Error::Invalid(format!("it has no `{name}` to screen")))
}

impl<'a> Verdict<'a> {
    /// The window's status, if its sensor works.
    pub fn status(self) -> Status {
        if self.novelty().is_some_and(|novelty| novelty > 1.0) {
            Status::Unfamiliar
        } else if self.hum.is_some_and(|hum| hum.is_masked()) {
            Status::Masked
        } else {
            Status::Ok
        }
    }

    pub fn novelty(self) -> Option<f32> {
        self.bands.is_none().then_some(self.nearest.distance)
    }

    pub fn score(self) -> Option<f32> {
        self.bands.map(|_| self.hum.map_or(self.nearest.distance, |hum| hum.score))
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        let of_spectrum = if self.hum.is_none() { self.moved_bands() } else { MovedBands::default() };
        of_spectrum.map(Finding::from).chain(self.hum.into_iter().flat_map(HumVerdict::findings))
    }

    pub fn shows(self, symptom: Symptom) -> bool {
        let is_abnormal = self.score().is_some_and(|score| score > 1.0);
        is_abnormal && self.hum.map_or(symptom == Symptom::Spectrum, |hum| hum.shows(symptom))
    }

    pub fn could_show(self, finding: &Finding) -> bool {
        self.hum.is_none_or(|hum| hum.could_show(finding))
    }

    pub fn background(self) -> Option<Background<'a>> {
        self.hum.map(|_| Background { score: self.nearest.distance, moved_bands: self.moved_bands() })
    }

    fn moved_bands(self) -> MovedBands<'a> {
        MovedBands::new(
            self.bands.unwrap_or_default(),
            self.embedding,
            self.nearest.centre,
            self.nearest.distance > 1.0,
        )
    }
}
