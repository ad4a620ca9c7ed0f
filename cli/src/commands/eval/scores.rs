//! Accuracy, precision and recall from a confusion matrix.

use std::collections::BTreeMap;

use serde::Serialize;

use super::tally::Answer;
use crate::{
    table::Table,
    words::{counted, percent},
};

/// Counts answers against the truth.
pub struct Scoreboard {
    by_label: Confusion,
    by_top_logit: Confusion,
}

/// Counts by true and predicted class. What had no prediction is not right.
struct Confusion {
    counts: Vec<Vec<usize>>,
    totals: Vec<usize>,
}

#[derive(Serialize)]
pub struct Scores<'a> {
    right: usize,
    wrong: usize,
    no_label: usize,
    by_label: Matrix<'a>,
    #[serde(flatten)]
    pub by_top_logit: Matrix<'a>,
    #[serde(skip)]
    labels: &'a [String],
}

#[derive(Serialize)]
pub struct Matrix<'a> {
    pub accuracy: Option<f64>,
    count: usize,
    classes: BTreeMap<&'a str, ClassScores>,
    /// Rows are true classes and columns predicted ones, both in the order of the labels.
    confusion: Vec<Vec<usize>>,
}

#[derive(Serialize)]
struct ClassScores {
    precision: Option<f64>,
    recall: Option<f64>,
    count: usize,
}

impl Scoreboard {
    pub fn new(classes: usize) -> Self {
        Self { by_label: Confusion::new(classes), by_top_logit: Confusion::new(classes) }
    }

    pub fn add(&mut self, truth: usize, answer: Answer, count: usize) {
        self.by_label.add(truth, answer.label, count);
        self.by_top_logit.add(truth, answer.top_class, count);
    }

    pub fn scores(self, labels: &[String]) -> Scores<'_> {
        let (by_label, by_top_logit) = (self.by_label.matrix(labels), self.by_top_logit.matrix(labels));
        let right = by_label.confusion.iter().enumerate().map(|(class, row)| row[class]).sum();
        let labelled: usize = by_label.confusion.iter().flatten().sum();
        Scores { right, wrong: labelled - right, no_label: by_label.count - labelled, by_label, by_top_logit, labels }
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
        let class_scores = |class: usize| ClassScores {
            precision: share(right(class), self.counts.iter().map(|row| row[class]).sum()),
            recall: share(right(class), self.totals[class]),
            count: self.totals[class],
        };
        let count = self.totals.iter().sum();
        Matrix {
            accuracy: share((0..labels.len()).map(right).sum(), count),
            count,
            classes: labels.iter().enumerate().map(|(class, label)| (&**label, class_scores(class))).collect(),
            confusion: self.counts,
        }
    }
}

impl Scores<'_> {
    /// `unit` is what was counted.
    pub fn to_text(&self, unit: &str) -> String {
        let mut table = Table::new(1);
        let labels = self.labels.iter().map(String::as_str);
        table.row(["true \\ said"].into_iter().chain(labels).chain(["No label", "", "Count", "Precision", "Recall"]));
        for (label, row) in self.labels.iter().zip(&self.by_label.confusion) {
            let class = &self.by_label.classes[&**label];
            let counts = row.iter().copied().chain([class.count - row.iter().sum::<usize>()]);
            let scores = [String::new(), class.count.to_string(), percent(class.precision), percent(class.recall)];
            table.row([label.clone()].into_iter().chain(counts.map(|count| count.to_string())).chain(scores));
        }
        let count = self.by_label.count;
        let [right, wrong, no_label] = [self.right, self.wrong, self.no_label].map(|part| percent(share(part, count)));
        format!("Of {}: {right} right, {wrong} wrong, {no_label} no label\n{table}", counted(count, unit))
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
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
