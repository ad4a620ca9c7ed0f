//! Precision and recall of each label, for a multi-label model. An answer is right only if all of its labels are.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    board::{ClassScores, Counts, Scoreboard, Scores, share},
    tally::Answer,
};
use crate::table::Table;

pub struct ManyLabels {
    counts: Counts,
    /// For each label, how often it was rightly said, was said, and was true.
    classes: Vec<[usize; 3]>,
}

#[derive(Serialize)]
pub struct ManyLabelScores<'a> {
    #[serde(flatten)]
    counts: Counts,
    accuracy: Option<f64>,
    count: usize,
    classes: BTreeMap<&'a str, ClassScores>,
    #[serde(skip)]
    labels: &'a [String],
}

impl Scoreboard for ManyLabels {
    type Scores<'a> = ManyLabelScores<'a>;

    fn new(classes: usize) -> Self {
        Self { counts: Counts::default(), classes: vec![[0; 3]; classes] }
    }

    fn add(&mut self, truth: &[usize], answer: &Answer, count: usize) {
        self.counts.add(truth, answer, count);
        for (class, sums) in self.classes.iter_mut().enumerate() {
            let (is_said, is_true) =
                (answer.classes.iter().flatten().any(|said| *said == class), truth.contains(&class));
            for (sum, holds) in sums.iter_mut().zip([is_said && is_true, is_said, is_true]) {
                *sum += if holds { count } else { 0 };
            }
        }
    }

    fn scores(self, labels: &[String]) -> ManyLabelScores<'_> {
        let scores = self.classes.into_iter().map(|[found, said, count]| ClassScores::new(found, said, count));
        let (classes, count) = (labels.iter().map(String::as_str).zip(scores).collect(), self.counts.total());
        ManyLabelScores { counts: self.counts, accuracy: share(self.counts.right, count), count, classes, labels }
    }
}

impl Scores for ManyLabelScores<'_> {
    fn to_text(&self, unit: &str) -> String {
        let mut table = Table::new(1);
        table.row(["Label", "Count", "Precision", "Recall"]);
        for label in self.labels {
            table.row([label.clone()].into_iter().chain(self.classes[&**label].cells()));
        }
        format!("{}\n{table}", self.counts.to_text(unit))
    }

    fn top_accuracy(&self) -> Option<f64> {
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scores_match_a_count_on_paper() {
        let mut board = ManyLabels::new(2);
        for (truth, said, count) in [
            (&[0, 1][..], Some(vec![0, 1]), 3),
            (&[0, 1], Some(vec![0]), 1),
            (&[], Some(vec![]), 2),
            (&[], Some(vec![1]), 1),
            (&[0], None, 1),
        ] {
            board.add(truth, &Answer { classes: said, top_class: None }, count);
        }
        let expected = json!({
            "right": 5, "wrong": 2, "no_label": 1, "accuracy": 0.625, "count": 8,
            "classes": {
                "a": { "precision": 1.0, "recall": 0.8, "count": 5 },
                "b": { "precision": 0.75, "recall": 0.75, "count": 4 },
            },
        });
        assert_eq!(json!(board.scores(&["a", "b"].map(String::from))), expected);
    }
}
