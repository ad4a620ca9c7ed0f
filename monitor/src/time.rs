//! The time of day.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// A moment, written in RFC 3339 and UTC to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time(Timestamp);

impl Time {
    /// What the system's clock says.
    pub fn now() -> Self {
        Self::from_seconds(Self(Timestamp::now()).seconds())
    }

    /// The moment that many seconds after the start of 1970, or the last that can be written.
    pub fn from_seconds(seconds: f64) -> Self {
        Self(Timestamp::from_millisecond((seconds * 1_000.0).round() as i64).unwrap_or(Timestamp::MAX))
    }

    /// Seconds since the start of 1970.
    pub fn seconds(self) -> f64 {
        self.0.as_millisecond() as f64 / 1_000.0
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3}", self.0)
    }
}

impl FromStr for Time {
    type Err = &'static str;

    /// A date or time without an offset is in UTC.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?));
        parsed.map(Self).map_err(|_| "expected a date or time such as 2027-03-01 or 2027-03-01T14:30:00Z")
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_in_utc_unless_it_says_otherwise() {
        let midnight: Time = "2027-02-28".parse().unwrap();
        assert_eq!(Time::from_seconds(midnight.seconds() + 86_400.25).to_string(), "2027-03-01T00:00:00.250Z");
        assert_eq!(Time::from_seconds(midnight.seconds() + 1_800.0), "2027-02-28 02:30+02:00".parse().unwrap());
        assert!(Time::from_seconds(f64::MAX).to_string().starts_with("9999-"));
    }
}
