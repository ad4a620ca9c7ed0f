//! Summing up the time between two heartbeats.

use corehum_engine::format::Labels;
use corehum_engine::screening::{Indicators, Mains};
use corehum_engine::{Diagnosis, Status};

use crate::record::{Condition, Heartbeat, Spectrum, rounded};
use crate::spectrum::{self, median};

/// The most time between two logged spectra. One is larger than all the rest of a heartbeat.
pub const SPECTRUM_SECONDS: f64 = 600.0;
/// A spectrum is the median of at most this many windows, the latest.
const SPECTRUM_WINDOWS: usize = 120;

#[derive(Default)]
pub struct Summary {
    /// The position at which it began.
    pub began: f64,
    totals: Heartbeat,
    /// For each class, its seconds and the sum of its probabilities.
    classes: Vec<(f64, f64)>,
    labelled: u64,
    healthy_seconds: f64,
    scores: Vec<f32>,
    backgrounds: Vec<f32>,
    novelties: Vec<f32>,
    indicators: Vec<Indicators>,
    /// Of the windows that showed an active alarm's fault if there are any, and otherwise of all.
    spectra: Vec<Vec<Spectrum>>,
    shows_fault: bool,
    /// The position from which a heartbeat has a spectrum again.
    spectrum_due: f64,
}

impl Summary {
    pub fn add_window(
        &mut self,
        seconds: f64,
        diagnosis: &Diagnosis<'_>,
        indicators: Option<Indicators>,
        spectra: &[Spectrum],
        active: &[Condition],
    ) {
        self.totals.windows += 1;
        self.totals.clipping += u64::from(diagnosis.clipping());
        if !diagnosis.status().is_sensor_fault() {
            self.scores.extend(diagnosis.label().and(diagnosis.score()));
            self.backgrounds.extend(diagnosis.background().map(|background| background.score));
            self.novelties.extend(diagnosis.novelty());
            self.indicators.extend(indicators);
            let is_faulty = diagnosis.status() == Status::Ok && !diagnosis.is_healthy();
            self.add_spectra(spectra, is_faulty && active.iter().any(|alarm| matches!(alarm, Condition::Fault { .. })));
        }
        if diagnosis.status() != Status::Ok {
            return self.add_status(seconds, diagnosis.status());
        }
        self.labelled += 1;
        self.classes.resize(diagnosis.probabilities().len(), (0.0, 0.0));
        diagnosis.classes().for_each(|class| self.classes[class].0 += seconds);
        self.healthy_seconds += if diagnosis.is_healthy() { seconds } else { 0.0 };
        self.classes.iter_mut().zip(diagnosis.probabilities()).for_each(|((_, sum), &share)| *sum += f64::from(share));
    }

    pub fn add_status(&mut self, seconds: f64, status: Status) {
        *self.totals.statuses.entry(status.name().to_owned()).or_default() += seconds;
    }

    fn add_spectra(&mut self, spectra: &[Spectrum], shows_fault: bool) {
        if shows_fault && !self.shows_fault {
            (self.spectra, self.shows_fault) = (Vec::new(), true);
        }
        if shows_fault == self.shows_fault && !spectra.is_empty() {
            self.spectra.drain(..self.spectra.len().saturating_sub(SPECTRUM_WINDOWS - 1));
            self.spectra.push(spectra.to_vec());
        }
    }

    /// The heartbeat that ends at `position`, where the next one begins.
    pub fn take(&mut self, position: f64, labels: &Labels, active: Vec<Condition>) -> Heartbeat {
        let has_spectrum = (self.shows_fault || position >= self.spectrum_due) && !self.spectra.is_empty();
        let spectrum_due = match has_spectrum {
            // The next one shows whether the fault has gone.
            true if self.shows_fault => position,
            true => position + SPECTRUM_SECONDS - 1e-3,
            false => self.spectrum_due,
        };
        let past = std::mem::replace(self, Self { began: position, spectrum_due, ..Self::default() });
        let mut totals = past.totals;
        totals.statuses.values_mut().for_each(|seconds| *seconds = rounded(*seconds));
        for (label, (seconds, sum)) in labels.names.iter().zip(past.classes) {
            totals.labels.extend((seconds > 0.0).then(|| (label.clone(), rounded(seconds))));
            totals.probabilities.insert(label.clone(), rounded(sum / past.labelled as f64));
        }
        Heartbeat {
            seconds: rounded(position - past.began),
            healthy: labels.are_independent().then(|| rounded(past.healthy_seconds)),
            score: median(past.scores),
            background: median(past.backgrounds),
            novelty: median(past.novelties),
            indicators: medians(&past.indicators),
            spectra: if has_spectrum { spectrum::medians(&past.spectra) } else { Vec::new() },
            active,
            ..totals
        }
    }
}

/// Medians, so that a passing lorry leaves a trend alone.
fn medians(all: &[Indicators]) -> Option<Indicators> {
    let of = |figure: fn(&Indicators) -> f32| median(all.iter().map(figure).collect());
    let at_60_hz = all.iter().filter(|indicators| indicators.mains_hz == Mains::Hz60).count();
    Some(Indicators {
        level_db: of(|indicators| indicators.level_db)?,
        mains_hz: if 2 * at_60_hz > all.len() { Mains::Hz60 } else { Mains::Hz50 },
        twice_mains_share: of(|indicators| indicators.twice_mains_share)?,
        odd_even_ratio: of(|indicators| indicators.odd_even_ratio)?,
        peak_hz: of(|indicators| indicators.peak_hz)?,
    })
}
