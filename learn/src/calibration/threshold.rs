//! The reconstruction error above which an autoencoder calls a window abnormal.

use crate::error::{Error, ensure};
use crate::statistics::{median, quantile};

/// The share of healthy windows that lie under the threshold, before the margin.
const COVERAGE: f32 = 0.99;
/// The margin, in distances from the median error to that which covers them.
const MARGIN: f32 = 0.5;
/// With fewer windows than this, the rare errors have not been seen, and the margin grows up to fourfold.
const ENOUGH_WINDOWS: usize = 100;
/// The threshold is at least this many times the median error, since another day differs more than another minute.
const LEAST_FACTOR: f32 = 1.25;
/// An error this many times that which covers nine windows in ten is a slammed door, and would blunt the threshold.
const STRAY: f32 = 3.0;

/// A threshold, and how many strays had no part in it.
pub fn of(errors: &[f32]) -> Result<(f32, usize), Error> {
    // Among a few windows the largest is what covers nine in ten, so it is left out of that.
    let share = 0.9_f32.min(1.0 - (errors.len() as f32).recip());
    let limit = STRAY * quantile(errors.iter().copied(), share).unwrap_or(0.0);
    let kept: Vec<_> = errors.iter().copied().filter(|&error| error <= limit).collect();
    let usual = median(kept.iter().copied()).unwrap_or(0.0);
    let high = quantile(kept.iter().copied(), COVERAGE).unwrap_or(0.0);
    let margin = MARGIN * (4.0 - 3.0 * (kept.len() as f32 / ENOUGH_WINDOWS as f32).min(1.0));
    let threshold = (high + margin * (high - usual)).max(LEAST_FACTOR * usual);
    ensure!(
        usual > 0.0 && threshold.is_normal(),
        "the usual error is {usual}, and a threshold needs a positive one; a model that copies its input finds nothing"
    );
    Ok((threshold, errors.len() - kept.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(count: usize, seed: u64) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..count).map(|_| (0.3 * (0..12).map(|_| random.f32() - 0.5).sum::<f32>()).exp()).collect()
    }

    #[test]
    fn fresh_healthy_windows_seldom_pass_it_however_few_it_was_learnt_from() {
        let fresh = errors(2_000, 1_000);
        for (count, most) in [(8, 0.03), (40, 0.005), (1_000, 0.003)] {
            let passing = |seed| {
                let (threshold, _) = of(&errors(count, seed)).unwrap();
                assert!(threshold < 6.0, "{threshold} from {count} windows");
                fresh.iter().filter(|&&error| error > threshold).count() as f32 / fresh.len() as f32
            };
            let share = (0..50).map(passing).sum::<f32>() / 50.0;
            assert!(share < most, "{share} pass a threshold from {count} windows");
        }
    }

    #[test]
    fn a_bang_among_the_healthy_windows_does_not_raise_it() {
        for count in [5, 30, 500] {
            let calm = errors(count, 7);
            assert_eq!(of(&[&calm[..], &[50.0]].concat()).unwrap(), (of(&calm).unwrap().0, 1));
        }
    }

    #[test]
    fn errors_of_zero_give_no_threshold() {
        assert!(of(&[0.0; 10]).is_err() && of(&[-1.0; 10]).is_err());
    }
}
