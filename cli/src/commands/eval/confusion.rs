//! Accuracy, precision and recall from a confusion matrix, for a model that gives one label.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    board::{ClassScores, Counts, Scoreboard, Scores, share},
    tally::Answer,
};
use crate::table::Table;

pub struct OneLabel {
    counts: Counts,
    by_label: Confusion,
    by_top_logit: Confusion,
}

/// Counts by true and predicted class. What had no prediction is not right.
struct Confusion {
    counts: Vec<Vec<usize>>,
    totals: Vec<usize>,
}

#[derive(Serialize)]
pub struct OneLabelScores<'a> {
    #[serde(flatten)]
    counts: Counts,
    by_label: Matrix<'a>,
    #[serde(flatten)]
    by_top_logit: Matrix<'a>,
    #[serde(skip)]
    labels: &'a [String],
}

#[derive(Serialize)]
struct Matrix<'a> {
    accuracy: Option<f64>,
    count: usize,
    classes: BTreeMap<&'a str, ClassScores>,
    /// Rows are true classes and columns predicted ones, both in the order of the labels.
    confusion: Vec<Vec<usize>>,
}

impl Scoreboard for OneLabel {
    type Scores<'a> = OneLabelScores<'a>;

    fn new(classes: usize) -> Self {
        Self { counts: Counts::default(), by_label: Confusion::new(classes), by_top_logit: Confusion::new(classes) }
    }

    fn add(&mut self, truth: &[usize], answer: &Answer, count: usize) {
        self.counts.add(truth, answer, count);
        self.by_label.add(truth[0], answer.classes.as_ref().map(|classes| classes[0]), count);
        self.by_top_logit.add(truth[0], answer.top_class, count);
    }

    fn scores(self, labels: &[String]) -> OneLabelScores<'_> {
        let (by_label, by_top_logit) = (self.by_label.matrix(labels), self.by_top_logit.matrix(labels));
        OneLabelScores { counts: self.counts, by_label, by_top_logit, labels }
    }
}

impl Confusion {
    fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes], totals: vec![0; classes] }
    }

    fn add(&mut self, truth: usize, prediction: Option<usize>, count: usize) {
        self.totals[truth] += count;
        if let Some(prediction) = prediction {
            self.counts[truth][prediction] += count;
        }
    }

    fn matrix(self, labels: &[String]) -> Matrix<'_> {
        let right = |class: usize| self.counts[class][class];
        let said = |class: usize| self.counts.iter().map(|row| row[class]).sum();
        let class_scores = |class: usize| ClassScores::new(right(class), said(class), self.totals[class]);
        let count = self.totals.iter().sum();
        Matrix {
            accuracy: share((0..labels.len()).map(right).sum(), count),
            count,
            classes: labels.iter().enumerate().map(|(class, label)| (&**label, class_scores(class))).collect(),
            confusion: self.counts,
        }
    }
}

impl Scores for OneLabelScores<'_> {
    fn to_text(&self, unit: &str) -> String {
        let mut table = Table::new(1);
        let labels = self.labels.iter().map(String::as_str);
        table.row(["true \\ said"].into_iter().chain(labels).chain(["No label", "", "Count", "Precision", "Recall"]));
        for (label, row) in self.labels.iter().zip(&self.by_label.confusion) {
            let class = &self.by_label.classes[&**label];
            let counts = row.iter().copied().chain([class.count - row.iter().sum::<usize>()]);
            let scores = [String::new()].into_iter().chain(class.cells());
            table.row([label.clone()].into_iter().chain(counts.map(|count| count.to_string())).chain(scores));
        }
        format!("{}\n{table}", self.counts.to_text(unit))
    }

    fn top_accuracy(&self) -> Option<f64> {
        self.by_top_logit.accuracy
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Confusion;

    #[test]
    fn scores_match_a_hand_count() {
        let mut confusion = Confusion::new(3);
        for (truth, prediction, count) in [(0, Some(0), 3), (0, Some(1), 1), (1, Some(1), 1), (1, None, 3)] {
            confusion.add(truth, prediction, count);
        }
        let expected = json!({
            "accuracy": 0.5,
            "count": 8,
            "classes": {
                "a": { "precision": 1.0, "recall": 0.75, "count": 4 },
                "b": { "precision": 0.5, "recall": 0.25, "count": 4 },
                "c": { "precision": null, "recall": null, "count": 0 },
            },
            "confusion": [[3, 1, 0], [0, 1, 0], [0, 0, 0]],
        });
        assert_eq!(json!(confusion.matrix(&["a", "b", "c"].map(String::from))), expected);
    }
}
