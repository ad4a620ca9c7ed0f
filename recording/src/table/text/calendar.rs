//! Dates and times of day, as seconds that run on past midnight.

use jiff::{civil::Date, fmt::strtime};

use super::cell::Clock;

const DAY: f64 = 86_400.0;
/// The ways to read a date, once its separators are dashes.
const DATE_FORMATS: [&str; 7] = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%Y-%b-%d", "%Y%m%d", "%d%b%Y"];

/// Follows the clock of one table from row to row. Dates and offsets are parsed only where their text changes.
#[derive(Clone, Default)]
pub(super) struct Calendar {
    date: String,
    /// Days since the first row.
    days: i64,
    since_midnight: f64,
    /// As it was written, and in seconds.
    utc_offset: (String, i32),
}

impl Calendar {
    /// The seconds to the next row's `clock` from the start of the first row's date.
    #[inline]
    pub fn seconds(&mut self, clock: Clock<'_>) -> f64 {
        if clock.date.is_empty() || self.date.is_empty() {
            // Without dates, only the time of day starting again shows that a day has passed.
            self.days += i64::from(clock.since_midnight < self.since_midnight - DAY / 2.0);
            clock.date.clone_into(&mut self.date);
        } else if clock.date != self.date {
            self.days += days_between(&self.date, clock.date);
            clock.date.clone_into(&mut self.date);
        }
        if clock.utc_offset != self.utc_offset.0 {
            self.utc_offset = (clock.utc_offset.to_owned(), offset_seconds(clock.utc_offset));
        }
        self.since_midnight = clock.since_midnight;
        self.days as f64 * DAY - f64::from(self.utc_offset.1) + clock.since_midnight
    }
}

/// Whether a cell holds a date and nothing else.
pub(super) fn is_date(cell: &str) -> bool {
    DATE_FORMATS.iter().any(|format| date(cell, format).is_some())
}

fn date(text: &str, format: &str) -> Option<Date> {
    Date::strptime(format, text.replace(['/', '.'], "-")).ok()
}

/// `05/01/2024` to `05/02/2024` is a day or a month. The reading nearest to one day counts, so that a gap is never a
/// guess; and dates in an unknown form are one day apart.
#[cold]
fn days_between(from: &str, to: &str) -> i64 {
    let days = |format: &&str| Some(date(to, format)?.duration_since(date(from, format)?).as_hours() / 24);
    DATE_FORMATS.iter().filter_map(days).min_by_key(|days| (days - 1).abs()).unwrap_or(1)
}

#[cold]
fn offset_seconds(text: &str) -> i32 {
    let offset = ["%:z", "%z", "%:::z"].into_iter().find_map(|format| strtime::parse(format, text).ok()?.offset());
    offset.map_or(0, |offset| offset.seconds())
}
