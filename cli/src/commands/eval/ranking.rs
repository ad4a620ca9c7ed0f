//! How well a score tells abnormal from normal, wherever its threshold lies.

use serde::Serialize;

/// The scores of what is normal, and of what is abnormal.
#[derive(Default)]
pub struct Ranking([Vec<f32>; 2]);

/// The area under the ROC curve. A recording's score is the mean of its windows'.
#[derive(Serialize)]
pub struct Auc {
    pub per_window: f64,
    pub per_recording: f64,
}

impl Ranking {
    pub fn add(&mut self, is_abnormal: bool, scores: &[f32]) {
        self.0[usize::from(is_abnormal)].extend(scores);
    }

    /// The share of all pairs in which the abnormal one scores higher, if there are any. A tie counts half.
    pub fn area(self) -> Option<f64> {
        let [mut normal, abnormal] = self.0;
        normal.sort_by(f32::total_cmp);
        let halves = |score: &f32| {
            normal.partition_point(|other| other < score) + normal.partition_point(|other| other <= score)
        };
        super::board::share(abnormal.iter().map(halves).sum(), 2 * normal.len() * abnormal.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_is_the_share_of_pairs_in_order() {
        assert_eq!(Ranking([vec![0.4, 0.1], vec![0.35, 0.8]]).area(), Some(0.75));
        assert_eq!(Ranking([vec![1.0, 2.0], vec![2.0]]).area(), Some(0.75));
        assert_eq!(Ranking([vec![1.0], Vec::new()]).area(), None);
    }
}
