//! Settling a table's rate from its time column, its header and the user.

use super::{column::Column, precision::Digits, timeline::Timeline};
use crate::{Error, Result, error::invalid};

/// Rates that differ by less than this share are the same rate, rounded differently.
const AGREEMENT: f64 = 0.01;

/// The rate that all the evidence agrees on. It is never guessed.
pub(super) fn settle(time: Option<(&Column, &Timeline)>, stated: Option<f64>, given: Option<f64>) -> Result<f64> {
    let rate_in = |timeline: &Timeline, unit: f64| {
        let (step, uncertainty) = timeline.step();
        (uncertainty < AGREEMENT / 2.0).then(|| roundest((step * unit).recip(), uncertainty))
    };
    let measured = time.and_then(|(column, timeline)| rate_in(timeline, column.seconds_per_unit()?));
    let claims = [(given, "--rate"), (measured, "the time column"), (stated, "the file's header")];
    let mut claims = claims.into_iter().filter_map(|(rate, source)| Some((rate?, source)));
    if let Some((rate, source)) = claims.next() {
        if let Some((other, other_source)) = claims.find(|(other, _)| (other / rate - 1.0).abs() > AGREEMENT) {
            invalid!("{source} gives a rate of {rate} Hz, but {other_source} gives {other} Hz");
        }
        return Ok(rate);
    }
    Err(Error::UnknownRate(match time {
        Some((column, _)) if column.seconds_per_unit().is_some() => {
            format!("the times in {column} are too coarse to give the rate; pass it with --rate HZ")
        }
        Some((column, timeline)) if timeline.step().0 != 1.0 => {
            let hint = rate_in(timeline, 1.0).map(|rate| format!(" (--rate {rate} if it is in seconds)"));
            format!(
                "{column} does not state its unit, so the rate is unknown; pass it with --rate HZ{}, or put the unit \
                 in the heading, as in \"time (s)\"",
                hint.unwrap_or_default()
            )
        }
        _ => "the file does not state its sample rate; pass it with --rate HZ".into(),
    }))
}

/// The rate whose interval, in units of `unit` seconds, was printed as `text`.
pub(super) fn from_interval(text: &str, unit: f64) -> Option<f64> {
    let interval: f64 = text.replace(',', ".").parse().ok()?;
    let uncertainty = 0.5 * Digits::of(text.as_bytes()).last_place() / interval;
    // An interval such as 0.001 is exact, not 1.0 ± 0.5 ms.
    let rate = roundest((interval * unit).recip(), uncertainty.min(1e-3));
    (rate.is_finite() && rate > 0.0).then_some(rate)
}

/// The roundest number within a share `uncertainty` of `rate`, as real rates are round in base ten or two.
fn roundest(rate: f64, uncertainty: f64) -> f64 {
    let candidates = [1000.0, 1024.0, 100.0, 50.0, 1.0, 0.5].map(|grain: f64| (rate / grain).round() * grain);
    candidates.into_iter().find(|round| (round / rate - 1.0).abs() <= uncertainty + 1e-9).unwrap_or(rate)
}
