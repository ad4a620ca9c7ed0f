//! Settling a table's rate from its time column, its header and the user.

use super::{
    column::Column,
    precision::Digits,
    timeline::{IGNORE_TIMES, Timeline},
};
use crate::{Error, Result, error::invalid};

/// Rates that differ by less than this share are the same rate, rounded differently.
const AGREEMENT: f64 = 0.01;
/// The units in which times are stamped, in seconds. Windows counts in ticks, and spreadsheets in days.
const UNITS: [(f64, &str); 8] = [
    (1.0, "seconds"),
    (1e-3, "milliseconds"),
    (1e-6, "microseconds"),
    (1e-9, "nanoseconds"),
    (1e-7, "ticks"),
    (60.0, "minutes"),
    (3_600.0, "hours"),
    (86_400.0, "days"),
];

/// A rate that a file's header states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StatedRate {
    pub hertz: f64,
    /// The share by which the header's rounding may have moved it.
    pub doubt: f64,
}

impl StatedRate {
    pub fn exactly(hertz: f64) -> Option<Self> {
        (hertz.is_finite() && hertz > 0.0).then_some(Self { hertz, doubt: 0.0 })
    }

    /// The rate of an interval that was stored in binary, perhaps in single precision.
    pub fn of_interval(seconds: f64) -> Option<Self> {
        Self::exactly(roundest(seconds.recip(), f32::EPSILON.into()))
    }

    /// The roundest rate whose interval, in units of `unit` seconds, prints as `text`.
    pub fn of_printed_interval(text: &str, unit: f64) -> Option<Self> {
        // Beyond this, a round rate is no likelier than the interval as it stands.
        const FARTHEST: f64 = 0.025;
        let interval: f64 = text.replace(',', ".").parse().ok()?;
        let last_place = Digits::of(text.as_bytes()).last_place();
        let (rate, digits) = ((interval * unit).recip(), (interval / last_place).round());
        // An interval such as 0.001 is exact, not 1.0 ± 0.5 ms.
        let doubt = if digits < 10.0 { 0.0 } else { 0.5 / digits };
        let is_exact = digits % 10.0 == 0.0 || (2.0 * rate / (2.0 * rate).round() - 1.0).abs() < 1e-9;
        let audio = [11_025.0, 22_050.0, 44_100.0, 88_200.0];
        let round = [1_000.0, 1_024.0, 1_600.0].map(|grain: f64| (rate / grain).round() * grain);
        let usual =
            audio.into_iter().chain(round).find(|usual| (rate / usual - 1.0).abs() <= doubt.min(FARTHEST) + 1e-9);
        let hertz = match is_exact {
            true => roundest(rate, doubt.min(1e-5)),
            false => usual.unwrap_or_else(|| roundest(rate, doubt.min(1e-3))),
        };
        Self::exactly(hertz).map(|stated| Self { doubt, ..stated })
    }

    /// What to tell a user who relies on this rate alone.
    pub fn caveat(self) -> Option<String> {
        let (hertz, percent) = (self.hertz as f32, 100.0 * self.doubt);
        (self.doubt > 2.0 * AGREEMENT).then(|| {
            format!("the header's rounded interval gives {hertz} Hz only to within {percent:.1}%; --rate HZ settles it")
        })
    }
}

/// The rate that all the evidence agrees on. It is never guessed.
pub(super) fn settle(
    time: Option<(&Column, &Timeline)>,
    stated: Option<StatedRate>,
    given: Option<f64>,
) -> Result<f64> {
    let measured = time.and_then(|(column, timeline)| rate_in(timeline, column.seconds_per_unit()?));
    let claims = [
        given.map(|rate| (rate, 0.0, "--rate")),
        measured.map(|rate| (rate, 0.0, "the time column")),
        stated.map(|stated| (stated.hertz, stated.doubt, "the file's header")),
    ];
    let mut claims = claims.into_iter().flatten();
    let Some((rate, _, source)) = claims.next() else { return Err(Error::UnknownRate(why_unknown(time))) };
    if let Some((other, _, other_source)) = claims.find(|(other, doubt, _)| !agree(*other, rate, *doubt)) {
        let advice = if measured.is_some() { format!("; {IGNORE_TIMES}") } else { String::new() };
        invalid!("{source} gives a rate of {rate} Hz, but {other_source} gives {other} Hz{advice}");
    }
    let Some((column, timeline)) = time else { return Ok(rate) };
    let (step, doubt) = timeline.step();
    if timeline.is_erratic() && given.is_none() && stated.is_none() {
        return Err(Error::UnknownRate(format!(
            "the times in {column} are too uneven to give the rate, though they average {rate} Hz; {IGNORE_TIMES}"
        )));
    }
    let fits = |unit: f64| agree((step * unit).recip(), rate, doubt + stated.map_or(0.0, |stated| stated.doubt));
    let could_fit = column.seconds_per_unit().map_or_else(|| UNITS.iter().any(|(unit, _)| fits(*unit)), fits);
    if !could_fit && doubt < 0.5 && column.holds_times(step) {
        let hint = hint(column, timeline);
        invalid!("{source} gives a rate of {rate} Hz, but the times in {column} do not{hint}; {IGNORE_TIMES}");
    }
    Ok(rate)
}

fn agree(rate: f64, other: f64, doubt: f64) -> bool {
    (rate / other - 1.0).abs() <= AGREEMENT.max(doubt)
}

/// The rate if the times are in units of `unit` seconds, unless they are too coarse to give it.
fn rate_in(timeline: &Timeline, unit: f64) -> Option<f64> {
    let (step, doubt) = timeline.step();
    (doubt < AGREEMENT / 2.0).then(|| roundest((step * unit).recip(), doubt))
}

/// The rate in the largest unit that makes it one for sound or vibration.
fn hint(column: &Column, timeline: &Timeline) -> String {
    const SLOWEST: f64 = 40.0;
    let hint = |(unit, name): &(f64, &str)| {
        let rate = rate_in(timeline, *unit).filter(|rate| *rate >= SLOWEST && column.seconds_per_unit().is_none())?;
        Some(format!(" (--rate {} if it is in {name})", rate as f32))
    };
    UNITS.iter().find_map(hint).unwrap_or_default()
}

fn why_unknown(time: Option<(&Column, &Timeline)>) -> String {
    match time {
        Some((column, _)) if column.seconds_per_unit().is_some() => {
            format!("the times in {column} are too coarse to give the rate; pass it with --rate HZ")
        }
        Some((column, timeline)) if timeline.step().0 != 1.0 => format!(
            "{column} does not state its unit, so the rate is unknown; pass it with --rate HZ{}, or put the unit in \
             the heading, as in \"time (s)\"",
            hint(column, timeline)
        ),
        _ => "the file does not state its sample rate; pass it with --rate HZ".into(),
    }
}

/// The roundest number within a share `uncertainty` of `rate`, as real rates are round in base ten or two.
fn roundest(rate: f64, uncertainty: f64) -> f64 {
    let whole = [1000.0, 1024.0, 100.0, 50.0, 1.0].map(|grain: f64| (rate / grain).round() * grain);
    let fractions = [2.0, 10.0, 100.0, 1000.0].map(|parts: f64| (rate * parts).round() / parts);
    whole.into_iter().chain(fractions).find(|round| (rate / round - 1.0).abs() <= uncertainty + 1e-9).unwrap_or(rate)
}
