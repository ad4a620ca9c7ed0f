//! What the scores of every kind of model have in common.

use serde::Serialize;

use super::tally::Answer;
use crate::words::{counted, percent};

/// Counts answers against the truth.
pub trait Scoreboard {
    type Scores<'a>: Scores;

    fn new(classes: usize) -> Self;

    /// Takes in `count` windows or recordings whose labels are `truth`.
    fn add(&mut self, truth: &[usize], answer: &Answer, count: usize);

    fn scores(self, labels: &[String]) -> Self::Scores<'_>;
}

/// What a [`Scoreboard`] comes to.
pub trait Scores: Serialize {
    /// `unit` is what was counted.
    fn to_text(&self, unit: &str) -> String;

    /// The share that would be right if each had its most probable label whatever its status, where one label holds.
    fn top_accuracy(&self) -> Option<f64>;
}

/// How many answers were right, wrong and withheld.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub right: usize,
    pub wrong: usize,
    pub no_label: usize,
}

/// How well one label is found.
#[derive(Serialize)]
pub struct ClassScores {
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub count: usize,
}

impl Counts {
    pub fn add(&mut self, truth: &[usize], answer: &Answer, count: usize) {
        *match &answer.classes {
            Some(classes) if classes == truth => &mut self.right,
            Some(_) => &mut self.wrong,
            None => &mut self.no_label,
        } += count;
    }

    pub fn total(self) -> usize {
        self.right + self.wrong + self.no_label
    }

    /// `Of 8 windows: 50.0% right, 12.5% wrong, 37.5% no label`
    pub fn to_text(self, unit: &str) -> String {
        let [right, wrong, no_label] =
            [self.right, self.wrong, self.no_label].map(|part| percent(share(part, self.total())));
        format!("Of {}: {right} right, {wrong} wrong, {no_label} no label", counted(self.total(), unit))
    }
}

impl ClassScores {
    /// For a label that was `said` so many times, and was `found` in so many of the `count` that have it.
    pub fn new(found: usize, said: usize, count: usize) -> Self {
        Self { precision: share(found, said), recall: share(found, count), count }
    }

    pub fn cells(&self) -> [String; 3] {
        [self.count.to_string(), percent(self.precision), percent(self.recall)]
    }
}

pub fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
