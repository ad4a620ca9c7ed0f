//! What one sensor's heartbeats add up to.

use std::collections::BTreeSet;

use serde::Serialize;

use super::spectra::Spectra;
use super::trends::Trends;
use crate::record::{Condition, Heartbeat};
use crate::status::Verdict;

#[derive(Default, Serialize)]
pub struct SensorHistory {
    pub name: Option<String>,
    pub verdict: Verdict,
    /// Its active alarms that were raised before the log begins.
    pub unlisted: Vec<Condition>,
    pub trends: Trends,
    spectra: Spectra,
}

impl SensorHistory {
    /// The sensor of this name among `all`, to which it is added if need be.
    pub fn find<'a>(all: &'a mut Vec<Self>, name: &Option<String>) -> &'a mut Self {
        let index = all.iter().position(|sensor| sensor.name == *name).unwrap_or_else(|| {
            all.push(Self { name: name.clone(), ..Self::default() });
            all.len() - 1
        });
        &mut all[index]
    }

    pub fn add(&mut self, span: [f64; 2], heartbeat: Heartbeat, healthy_labels: &BTreeSet<String>) {
        let has_healthy_label = || heartbeat.labels.keys().any(|label| healthy_labels.contains(label));
        self.verdict = Verdict::at_rest(heartbeat.healthy.map_or_else(has_healthy_label, |seconds| seconds > 0.0));
        self.trends.add(span, &heartbeat, healthy_labels);
        heartbeat.spectra.into_iter().for_each(|spectrum| self.spectra.add(span, spectrum));
    }
}
