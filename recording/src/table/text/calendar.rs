//! Dates and times of day, as seconds that run on past midnight.

use jiff::fmt::strtime;

use super::{cell::Clock, date::days_between};

const DAY: f64 = 86_400.0;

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

#[cold]
fn offset_seconds(text: &str) -> i32 {
    let offset = ["%:z", "%z", "%:::z"].into_iter().find_map(|format| strtime::parse(format, text).ok()?.offset());
    offset.map_or(0, |offset| offset.seconds())
}
