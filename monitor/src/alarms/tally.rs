//! The evidence that has raised nothing yet, as it is handed from one run to the next.

use serde::{Deserialize, Serialize};

use super::{Alarms, Case};
use crate::record::{Condition, rounded};

/// No run lasts this long, so a larger figure comes from a damaged file.
const MOST_SECONDS: f64 = 1e9;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    counts: Vec<Count>,
    /// The lowest mean score, from which a drift is measured.
    lowest_mean: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Count {
    condition: Condition,
    seconds: f64,
    /// The seconds of signal since its onset.
    age: f64,
}

impl Alarms {
    /// What has been gathered up to `position`, if anything.
    pub fn tally(&self, position: f64) -> Option<Tally> {
        let open = self.rules.iter().zip(&self.cases).filter(|(_, case)| case.seconds > 0.0);
        let counts = open.map(|(rule, case)| Count {
            condition: rule.condition.clone(),
            seconds: rounded(case.seconds),
            age: rounded(position - case.onset),
        });
        Some(Tally { counts: counts.collect(), lowest_mean: self.drift.lowest_ever().map(rounded) })
            .filter(|tally| *tally != Tally::default())
    }

    /// Counts on from `tally` at `position`, once the active alarms have been resumed.
    pub fn count_on(&mut self, tally: &Tally, position: f64) {
        self.drift.earlier_lowest = tally.lowest_mean.map(|mean| mean.clamp(0.0, 1.0));
        for Count { condition, seconds, age } in &tally.counts {
            let rule = self.rules.iter().position(|rule| rule.condition == *condition);
            // After a crash, the count may be the one that has raised an active alarm.
            if let Some(rule) = rule.filter(|&rule| self.active_for(rule).next().is_none()) {
                let [seconds, age] = [seconds, age].map(|seconds| seconds.clamp(0.0, MOST_SECONDS));
                self.cases[rule] = Case { seconds, onset: position - age, ..Case::default() };
            }
        }
    }
}
