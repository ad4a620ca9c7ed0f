//! Summing up the time between two heartbeats.

use corehum_engine::screening::{Indicators, Mains};
use corehum_engine::{Diagnosis, Status};

use crate::record::{Condition, Heartbeat, rounded};

#[derive(Default)]
pub struct Summary {
    /// The position at which it began.
    pub began: f64,
    totals: Heartbeat,
    /// For each class, its seconds and the sum of its probabilities.
    classes: Vec<(f64, f64)>,
    labelled: u64,
    scores: Vec<f32>,
    backgrounds: Vec<f32>,
    novelties: Vec<f32>,
    indicators: Vec<Indicators>,
}

impl Summary {
    pub fn add_window(&mut self, seconds: f64, diagnosis: &Diagnosis<'_>, indicators: Option<Indicators>) {
        self.totals.windows += 1;
        self.totals.clipping += u64::from(diagnosis.clipping());
        if !diagnosis.status().is_sensor_fault() {
            self.scores.extend(diagnosis.label().and(diagnosis.score()));
            self.backgrounds.extend(diagnosis.background().map(|background| background.score));
            self.novelties.extend(diagnosis.novelty());
            self.indicators.extend(indicators);
        }
        let (Status::Ok, Some(class)) = (diagnosis.status(), diagnosis.top_class()) else {
            return self.add_status(seconds, diagnosis.status());
        };
        self.labelled += 1;
        self.classes.resize(diagnosis.probabilities().len(), (0.0, 0.0));
        self.classes[class].0 += seconds;
        self.classes.iter_mut().zip(diagnosis.probabilities()).for_each(|((_, sum), &share)| *sum += f64::from(share));
    }

    pub fn add_status(&mut self, seconds: f64, status: Status) {
        *self.totals.statuses.entry(status.name().to_owned()).or_default() += seconds;
    }

    /// The heartbeat that ends at `position`, where the next one begins.
    pub fn take(&mut self, position: f64, labels: &[String], active: Vec<Condition>) -> Heartbeat {
        let Self { began, mut totals, classes, labelled, scores, backgrounds, novelties, indicators } =
            std::mem::replace(self, Self { began: position, ..Self::default() });
        totals.statuses.values_mut().for_each(|seconds| *seconds = rounded(*seconds));
        for (label, (seconds, sum)) in labels.iter().zip(classes) {
            totals.labels.extend((seconds > 0.0).then(|| (label.clone(), rounded(seconds))));
            totals.probabilities.insert(label.clone(), rounded(sum / labelled as f64));
        }
        let (score, novelty, indicators) = (median(scores), median(novelties), medians(&indicators));
        let (seconds, background) = (rounded(position - began), median(backgrounds));
        Heartbeat { seconds, score, background, novelty, indicators, active, ..totals }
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

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_unstable_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}
