//! From the windows of one recording to an answer for the whole of it.

use std::collections::BTreeMap;

use corehum_engine::{Diagnosis, Status};

/// What a plan says of a window or a recording, as indices of its labels.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Answer {
    /// What `run` would say, unless that is only a status.
    pub classes: Option<Vec<usize>>,
    /// The most probable label, whatever the status.
    pub top_class: Option<usize>,
}

/// What is kept of one window's diagnosis.
pub struct Outcome {
    status: &'static str,
    answer: Answer,
    probabilities: Vec<f32>,
    score: Option<f32>,
}

impl Outcome {
    pub fn of(diagnosis: &Diagnosis) -> Self {
        let classes = (diagnosis.status() == Status::Ok).then(|| diagnosis.classes().collect());
        Self {
            status: diagnosis.status().name(),
            answer: Answer { classes, top_class: diagnosis.top_class() },
            probabilities: diagnosis.probabilities().to_vec(),
            score: diagnosis.label().and(diagnosis.score()),
        }
    }
}

/// The windows of one recording, which count only once it has been read to its end.
#[derive(Default)]
pub struct Tally {
    /// How many windows had each status and answer.
    pub windows: BTreeMap<(&'static str, Answer), usize>,
    /// The score of each window that has a label, if the plan gives one.
    pub scores: Vec<f32>,
    probability_sums: Vec<f64>,
}

impl Tally {
    pub fn add(&mut self, Outcome { status, answer, probabilities, score }: Outcome) {
        self.scores.extend(score);
        *self.windows.entry((status, answer)).or_default() += 1;
        self.probability_sums.resize(self.probability_sums.len().max(probabilities.len()), 0.0);
        self.probability_sums.iter_mut().zip(probabilities).for_each(|(sum, value)| *sum += f64::from(value));
    }

    /// What `run`'s summary would lead with, and the class with the highest mean probability.
    pub fn answer(&self) -> Answer {
        // In the order in which `run` breaks a tie: labels first.
        let mut said = BTreeMap::<Result<&[usize], &str>, usize>::new();
        for ((status, answer), count) in &self.windows {
            *said.entry(answer.classes.as_deref().ok_or(*status)).or_default() += count;
        }
        let commonest = said.into_iter().rev().max_by_key(|(_, count)| *count);
        let sums = &self.probability_sums;
        Answer {
            classes: commonest.and_then(|(said, _)| said.ok()).map(<[_]>::to_vec),
            top_class: (0..sums.len()).rev().max_by(|a, b| sums[*a].total_cmp(&sums[*b])),
        }
    }
}
