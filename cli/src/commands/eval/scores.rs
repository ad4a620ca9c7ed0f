//! Accuracy, precision and recall from a confusion matrix.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    table::Table,
    words::{counted, percent},
};

/// Counts by true and predicted class. What had no prediction counts as wrong.
pub struct Confusion {
    counts: Vec<Vec<usize>>,
    totals: Vec<usize>,
}

#[derive(Serialize)]
pub struct Scores<'a> {
    accuracy: Option<f64>,
    count: usize,
    classes: BTreeMap<&'a str, ClassScores>,
    /// Rows are true classes and columns predicted ones, both in the order of the labels.
    confusion: Vec<Vec<usize>>,
    #[serde(skip)]
    labels: &'a [String],
}

#[derive(Serialize)]
struct ClassScores {
    precision: Option<f64>,
    recall: Option<f64>,
    count: usize,
}

impl Confusion {
    pub fn new(classes: usize) -> Self {
        Self { counts: vec![vec![0; classes]; classes], totals: vec![0; classes] }
    }

    pub fn add(&mut self, truth: usize, prediction: Option<usize>, count: usize) {
        self.totals[truth] += count;
        if let Some(prediction) = prediction {
            self.counts[truth][prediction] += count;
        }
    }

    pub fn scores(self, labels: &[String]) -> Scores<'_> {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let right = |class: usize| self.counts[class][class];
        let class_scores = |class: usize| ClassScores {
            precision: share(right(class), self.counts.iter().map(|row| row[class]).sum()),
            recall: share(right(class), self.totals[class]),
            count: self.totals[class],
        };
        let count = self.totals.iter().sum();
        Scores {
            accuracy: share((0..labels.len()).map(right).sum(), count),
            count,
            classes: labels.iter().enumerate().map(|(class, label)| (&**label, class_scores(class))).collect(),
            confusion: self.counts,
            labels,
        }
    }
}

impl Scores<'_> {
    /// `unit` is what was counted.
    pub fn to_text(&self, unit: &str) -> String {
        let mut table = Table::new(1);
        let labels = self.labels.iter().map(String::as_str);
        table.row(["true \\ predicted"].into_iter().chain(labels).chain(["", "Count", "Precision", "Recall"]));
        for (label, row) in self.labels.iter().zip(&self.confusion) {
            let class = &self.classes[&**label];
            let scores = [String::new(), class.count.to_string(), percent(class.precision), percent(class.recall)];
            table.row([label.clone()].into_iter().chain(row.iter().map(usize::to_string)).chain(scores));
        }
        format!("Per {unit}: {} of {} right\n{table}", percent(self.accuracy), counted(self.count, unit))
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
        assert_eq!(json!(confusion.scores(&["a", "b", "c"].map(String::from))), expected);
    }
}
