//! Telling the noise of electronics from the sound of a machine.

/// Whiteness is judged on the correlation between samples up to this far apart.
const LAGS: usize = 8;
/// Fewer samples than this say nothing about a correlation.
const FEWEST_SAMPLES: usize = 256;

/// Whether `samples`, which lie from `low` to `high`, are white noise on a level that is larger than its RMS.
pub fn is_level_with_hiss(samples: &[f32], [low, high]: [f32; 2]) -> bool {
    let mean_of =
        |power: i32| samples.iter().map(|&sample| f64::from(sample).powi(power)).sum::<f64>() / samples.len() as f64;
    // Noise spans less than twelve times its RMS, and most windows lie too evenly about zero to need a closer look.
    (low + high).abs() > (high - low) / 6.0
        && is_white(samples.len(), |index| samples[index].into())
        && 2.0 * mean_of(1).powi(2) > mean_of(2)
}

/// Whether `samples`, at `rate` hertz, are white noise and what an open cable picks up from the mains.
///
/// Pickup has odd harmonics alone, so it cancels against itself half a cycle later. A transformer's hum does not.
pub fn is_pickup(samples: &[f32], rate: f32) -> bool {
    [50.0, 60.0].into_iter().any(|mains| {
        let half_cycle = (rate / mains / 2.0).round() as usize;
        let len = samples.len().saturating_sub(half_cycle);
        half_cycle > LAGS
            && is_white(len, |index| f64::from(samples[index] + samples[index + half_cycle]))
            && correlation(samples.len(), |index| samples[index].into())(half_cycle) < -chance(len)
    })
}

fn is_white(len: usize, value: impl Fn(usize) -> f64) -> bool {
    // Nearly every live signal fails on the first few samples.
    len >= FEWEST_SAMPLES
        && [FEWEST_SAMPLES, len].into_iter().all(|len| {
            let at_lag = correlation(len, &value);
            (1..=LAGS).all(|lag| at_lag(lag).abs() < chance(len))
        })
}

/// The largest correlation that `len` samples of white noise show.
fn chance(len: usize) -> f64 {
    0.02 + 4.0 / (len as f64).sqrt()
}

/// The autocorrelation of `len` values, as a function of the lag.
fn correlation(len: usize, value: impl Fn(usize) -> f64) -> impl Fn(usize) -> f64 {
    let mean = (0..len).map(&value).sum::<f64>() / len as f64;
    let product = move |lag| (lag..len).map(|index| (value(index) - mean) * (value(index - lag) - mean)).sum::<f64>();
    let power = product(0);
    move |lag| product(lag) / power
}
