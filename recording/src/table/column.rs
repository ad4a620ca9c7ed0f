//! Telling signals from times, indices and settings.

use std::fmt;

use super::{
    pace::quantile,
    units::{seconds_in, words},
};

/// Headings that can only mean time.
const TIME: &[&str] = &["time", "timestamp", "datetime", "elapsed", "zeit", "temps", "tiempo", "tempo"];

/// What is known of a column from the start of its table.
#[derive(Default)]
pub(super) struct Column {
    /// The position, from 1.
    pub number: usize,
    pub name: String,
    /// The unit, if it is stated apart from the name.
    pub unit: String,
    /// The first values, without those that are missing.
    pub head: Vec<f64>,
    /// Whether the values are times of day, in seconds.
    pub is_clock: bool,
    /// What the format, or the columns around it, say that it is.
    pub known_role: Option<Role>,
    /// For a fraction of a second, the value at which it starts again from zero.
    pub period: Option<f64>,
    /// How many values there are, where the format says.
    pub length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Signal,
    /// Seldom or never changes: a setting, a label or a dead sensor.
    Steady,
    /// Named as time.
    Time,
    /// Advances evenly, whatever its name.
    Index,
    /// Only ever moves one way, or counts round and round.
    Counter,
    NoNumbers,
}

impl Column {
    /// How many seconds one unit of this column is, if its heading or form says so.
    pub fn seconds_per_unit(&self) -> Option<f64> {
        if self.is_clock {
            return Some(1.0);
        }
        let heading = words(&format!("{} {}", self.name, self.unit));
        // The unit is the last word, and not the end of another such as m/s.
        let (last, before) = heading.split_last()?;
        let is_quotient = before.last().is_some_and(|word| ["m", "mm", "rad", "deg", "1"].contains(&&**word));
        let joined = || TIME.iter().find_map(|time| seconds_in(last.strip_prefix(time)?));
        // Or it comes first, as in `seconds_elapsed`, unless it may be a name, as in `min_time`.
        let leading = || {
            let is_elapsed = heading.get(1).is_some_and(|word| ["elapsed", "since"].contains(&&**word));
            seconds_in(&heading[0]).filter(|_| is_elapsed)
        };
        seconds_in(last).filter(|_| !is_quotient).or_else(joined).or_else(leading)
    }

    /// Whether it numbers the rows, and so is exact.
    pub fn counts_rows(&self) -> bool {
        let ones = self.head.windows(2).filter(|pair| pair[1] - pair[0] == 1.0).count();
        2 * ones >= self.head.len() && self.role() != Role::Time
    }

    /// Whether a column that advances by `step` holds times, which must fit the rate. Whole steps may be counts.
    pub fn holds_times(&self, step: f64) -> bool {
        self.seconds_per_unit().is_some() || step != 1.0 && (self.role() == Role::Time || step.fract() != 0.0)
    }

    /// Whether the heading is that of a spectrum's axis.
    pub fn is_frequency(&self) -> bool {
        words(&format!("{} {}", self.name, self.unit))
            .iter()
            .any(|word| ["frequency", "freq", "hz", "khz"].contains(&&**word))
    }

    /// Whether the heading says nothing but time and its unit.
    pub fn is_named_time(&self) -> bool {
        let name = words(&self.name);
        name.iter().any(|word| is_time(word)) && name.iter().all(|word| is_time(word) || seconds_in(word).is_some())
    }

    pub fn role(&self) -> Role {
        if self.head.is_empty() {
            return Role::NoNumbers;
        }
        if let Some(role) = self.known_role.filter(|role| *role != Role::Signal) {
            return role;
        }
        if self.is_clock || self.is_named_time() {
            return Role::Time;
        }
        // Most signals show themselves at once.
        let (rises, falls) = rises_and_falls(&self.head[..self.head.len().min(512)]);
        if rises.min(falls) > 128 {
            return Role::Signal;
        }

        let (rises, falls) = rises_and_falls(&self.head);
        let varying = if 100 * (rises + falls) < self.head.len() { Role::Steady } else { Role::Signal };
        if self.known_role.is_some() {
            return varying;
        }
        // A few steps the other way are rows out of order or a clock that restarts, which the timeline reports.
        let one_way = rises.max(falls) > 0 && 100 * rises.min(falls) <= rises.max(falls);
        let suggests_time =
            words(&self.name).iter().any(|word| is_time(word) || word == "t") || self.seconds_per_unit().is_some();
        if suggests_time && one_way {
            return Role::Time;
        }
        let mut steps: Vec<f64> = self.head.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let usual = quantile(&mut steps, 0.5);
        let near = steps.iter().filter(|step| (*step / usual - 1.0).abs() < 0.2).count();
        let even = steps.len() >= 3 && 10 * near >= 9 * steps.len();
        if even && rises.min(falls) == 0 {
            Role::Index
        } else if even && (usual == 1.0 || rises.min(falls) <= 2 && one_way)
            || rises.max(falls) >= 32 && rises.min(falls) == 0
            || rises >= 256 && one_way && self.head[self.head.len() - 1] - self.head[0] > 0.5 * usual * rises as f64
        {
            Role::Counter
        } else {
            varying
        }
    }

    /// Whether it holds whole numbers below `period` that only tick on by one, as a clock's seconds do.
    fn ticks(&self, period: f64) -> bool {
        let is_in_range = |value: &f64| value.fract() == 0.0 && (0.0..period).contains(value);
        let mut changes = self.head.windows(2).filter(|pair| pair[0] != pair[1]);
        // One in ten may be a clock that was set, or a pause.
        let jumps = changes.clone().filter(|pair| pair[1] != (pair[0] + 1.0) % period).count();
        self.head.first().is_some_and(is_in_range)
            && self.head.iter().all(is_in_range)
            && jumps <= 2 + changes.by_ref().count() / 10
    }
}

fn is_time(word: &str) -> bool {
    TIME.contains(&word)
}

fn rises_and_falls(values: &[f64]) -> (usize, usize) {
    let count = |test: fn(&f64, &f64) -> bool| values.windows(2).filter(|pair| test(&pair[1], &pair[0])).count();
    (count(f64::gt), count(f64::lt))
}

/// Marks a clock that is spread over columns: hours, minutes, seconds, and perhaps a fraction of a second.
pub(super) fn mark_clock(columns: &mut [Column]) {
    let is_clock = |parts: &[Column]| parts.iter().zip([24.0, 60.0, 60.0]).all(|(part, period)| part.ticks(period));
    let clocks: Vec<usize> = (0..columns.len().saturating_sub(2)).filter(|at| is_clock(&columns[*at..])).collect();
    // Flags that are always zero look the same, and so may the date before the clock.
    for hours in clocks {
        for part in columns[hours..hours + 3].iter_mut().filter(|part| rises_and_falls(&part.head).0 > 0) {
            part.known_role.get_or_insert(Role::Counter);
        }
        let Some(fraction) = columns.get_mut(hours + 3).filter(|column| column.known_role.is_none()) else { continue };
        let (rises, falls) = rises_and_falls(&fraction.head);
        let highest = fraction.head.iter().copied().fold(0.0, f64::max);
        let is_in_range = fraction.head.iter().all(|value| *value >= 0.0 && (highest <= 1.0 || value.fract() == 0.0));
        if is_in_range && 8 * falls <= rises && 2 * rises > fraction.head.len() && !fraction.counts_rows() {
            // Rounding may print the last value as the period itself.
            fraction.period = [1.0, 100.0, 1e3, 1e6, 1e9].into_iter().find(|period| highest <= *period);
            fraction.known_role = Some(Role::Time);
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}", self.number)?;
        if self.name.is_empty() { Ok(()) } else { write!(f, " {:?}", self.name) }
    }
}
