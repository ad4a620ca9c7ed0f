//! One sensor's latest readings, and its counts since the start.

use std::time::Duration;

use corehum_engine::screening::Indicators;
use corehum_engine::{Diagnosis, Plan, Status};

use super::{SensorStatus, Verdict};
use crate::record::{Spectrum, rounded};
use crate::spectrum;

/// The windows that a spectrum and a verdict span. One window alone would flicker, and polling it would draw a
/// spectrogram of whatever the microphone hears.
const SPAN: usize = 10;

#[derive(Default)]
pub struct Gauges {
    pub gaps: u64,
    pub alarms_raised: u64,
    windows: u64,
    longest_delay: Duration,
    latest: Reading,
    /// For how many more windows the last healthy one still counts.
    trust: usize,
    /// Those of the last windows, oldest first.
    spectra: Vec<Vec<Spectrum>>,
}

#[derive(Default)]
struct Reading {
    status: Option<Status>,
    label: Option<String>,
    score: Option<f32>,
    background: Option<f32>,
    novelty: Option<f32>,
    indicators: Option<Indicators>,
}

impl Gauges {
    pub fn add_window(
        &mut self,
        diagnosis: &Diagnosis<'_>,
        indicators: Option<Indicators>,
        spectra: Vec<Spectrum>,
        delay: Duration,
    ) {
        let status = diagnosis.status();
        self.latest = Reading {
            status: Some(status),
            label: diagnosis.label().map(Into::into),
            score: diagnosis.label().and(diagnosis.score()),
            background: diagnosis.background().map(|background| background.score),
            novelty: diagnosis.novelty().filter(|_| !status.is_sensor_fault()),
            indicators,
        };
        self.trust = if diagnosis.is_healthy() { SPAN } else { self.trust.saturating_sub(1) };
        (self.windows, self.longest_delay) = (self.windows + 1, self.longest_delay.max(delay));
        self.spectra.push(spectra);
        self.spectra.drain(..self.spectra.len().saturating_sub(SPAN));
    }

    pub fn add_wait(&mut self, status: Status) {
        (self.latest, self.trust) = (Reading { status: Some(status), ..Reading::default() }, 0);
        self.spectra.clear();
    }

    /// The sensor's status, but for what its alarms and silences add.
    pub fn read(&self, name: &Option<String>, plan: &Plan) -> SensorStatus {
        let Reading { status, label, score, background, novelty, indicators } = &self.latest;
        SensorStatus {
            name: name.clone(),
            verdict: Verdict::at_rest(self.trust > 0),
            status: status.map(|status| status.name().into()),
            label: label.clone(),
            label_number: plan.labels().iter().position(|known| Some(known) == label.as_ref()).map(|index| index + 1),
            score: *score,
            background: *background,
            novelty: *novelty,
            indicators: *indicators,
            spectra: spectrum::medians(&self.spectra),
            silenced_until: None,
            windows: self.windows,
            gaps: self.gaps,
            alarms_raised: self.alarms_raised,
            longest_delay_seconds: rounded(self.longest_delay.as_secs_f64()),
        }
    }
}
