//! How far apart a time column's rows usually are.

use super::timeline::Stamp;

/// The distances, in rows, over which the pace is tried. Rounding and bursts hide it over short ones.
const LAGS: [usize; 7] = [1, 16, 64, 256, 1_024, 4_096, 16_384];

/// The usual step, which is a median so that gaps do not count. It is 0 if the stamps stand still.
pub(super) fn usual_step(stamps: &[Stamp]) -> f64 {
    let (half, rounding) = (stamps.len() / 2, stamps.last().map_or(0.0, |stamp| stamp.rounding));
    let mut step = 0.0;
    for lag in LAGS.into_iter().filter(|lag| *lag < half).chain([half]) {
        let mut rises: Vec<f64> = stamps.iter().zip(&stamps[lag..]).map(|(from, to)| to.value - from.value).collect();
        let median = quantile(&mut rises, 0.5);
        step = median / lag as f64;
        let reach = if lag == 1 { 0.25 } else { 0.1 } * median.abs();
        let near = rises.iter().filter(|rise| (*rise - median).abs() <= reach).count();
        if median.abs() > 8.0 * rounding && 4 * near >= 3 * rises.len() {
            break;
        }
    }
    step
}

/// The value that this `share` of `values` does not exceed. It reorders them.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((last as f64 * share) as usize, f64::total_cmp).1
}
