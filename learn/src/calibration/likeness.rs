//! Whether an autoencoder's output is like its target at all. If not, its error says nothing of a fault.

use crate::error::{Error, ensure};

/// An output is in another scale if scaling and shifting it would take away this share of its error...
const MISFIT_OF_ERROR: f64 = 0.5;
/// ...and that much is also this share of the target's variance.
const MISFIT_OF_VARIANCE: f64 = 0.02;
const ADVICE: &str = "If it was trained to give something else, name the outputs `reconstruction` and `target`. \
                      Otherwise train it further, on recordings like these";

/// Sums over the pairs of an output's value `y` and its target's `t`: of 1, y, t, y², t² and yt.
#[derive(Clone, Copy, Default)]
pub struct Likeness([f64; 6]);

impl Likeness {
    pub fn of(output: &[f32], target: &[f32]) -> Self {
        let pairs = output.iter().zip(target).map(|(&y, &t)| (f64::from(y), f64::from(t)));
        pairs.map(|(y, t)| Self([1.0, y, t, y * y, t * t, y * t])).fold(Self::default(), Self::and)
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] + other.0[index]))
    }

    /// Refuses an output that one constant would beat, or that rebuilds the target in another scale.
    pub fn check(self) -> Result<(), Error> {
        let [_, y, t, yy, tt, yt] = self.0.map(|sum| sum / self.0[0]);
        let (error, variance) = (yy - 2.0 * yt + tt, tt - t * t);
        ensure!(
            error < variance,
            "the autoencoder rebuilds these recordings no better than a constant would \
             (an error of {error:.3e} against {variance:.3e}), so it would miss faults. {ADVICE}"
        );
        let explained = if yy > y * y { (yt - y * t).powi(2) / (yy - y * y) } else { 0.0 };
        let misfit = error - (variance - explained);
        ensure!(
            misfit < (MISFIT_OF_ERROR * error).max(MISFIT_OF_VARIANCE * variance),
            "the autoencoder's output has another scale or offset than its target, so it would miss faults. {ADVICE}"
        );
        Ok(())
    }
}
