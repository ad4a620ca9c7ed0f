//! Telling signals from times and indices, and choosing one.

use std::fmt;

use super::units::{seconds_in, words};
use crate::{Channel, Error, Result, channel::check_distinct};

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
    /// Whether the format itself says that this is the time.
    pub is_time: bool,
    /// How many values there are, where the format says.
    pub length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Signal,
    /// Named as time.
    Time,
    /// Advances evenly, whatever its name.
    Index,
    /// Only ever moves one way, or counts round and round.
    Counter,
    NoNumbers,
}

/// The columns to read, as positions in the list that they were chosen from.
pub(super) struct Selection {
    pub signals: Vec<usize>,
    pub time: Option<usize>,
    pub is_only_signal: bool,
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
        seconds_in(last).filter(|_| !is_quotient).or_else(joined)
    }

    fn role(&self) -> Role {
        if self.head.is_empty() {
            return Role::NoNumbers;
        }
        let steps: Vec<f64> = self.head.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let count = |test: &dyn Fn(f64) -> bool| steps.iter().filter(|step| test(**step)).count();
        let mostly = |test: &dyn Fn(f64) -> bool| !steps.is_empty() && 10 * count(test) >= 9 * steps.len();
        let (rises, falls) = (count(&|step| step > 0.0), count(&|step| step < 0.0));
        // A few steps the other way are rows out of order or a clock that restarts, which the timeline reports.
        let one_way = rises.max(falls) > 0 && 100 * rises.min(falls) <= rises.max(falls);

        let name = words(&self.name);
        let is_time = |word: &String| TIME.contains(&&**word);
        let only_says_time = name.iter().any(is_time) && name.iter().all(|w| is_time(w) || seconds_in(w).is_some());
        let suggests_time = name.iter().any(|word| is_time(word) || word == "t") || self.seconds_per_unit().is_some();
        if self.is_time || self.is_clock || only_says_time || suggests_time && one_way {
            return Role::Time;
        }
        let mut sorted = steps.clone();
        let usual =
            if steps.is_empty() { 0.0 } else { *sorted.select_nth_unstable_by(steps.len() / 2, f64::total_cmp).1 };
        let even = steps.len() >= 3 && usual != 0.0 && mostly(&|step| (step / usual - 1.0).abs() < 0.2);
        if even && rises.min(falls) == 0 {
            Role::Index
        } else if even && (usual == 1.0 || rises.min(falls) <= 2 && one_way)
            || rises.max(falls) >= 32 && rises.min(falls) == 0
        {
            Role::Counter
        } else {
            Role::Signal
        }
    }

    /// Whether `name` is the heading, with or without its unit, in any case and spacing.
    fn answers_to(&self, name: &str) -> bool {
        let name = words(name);
        let without_unit = self.name.split(['(', '[']).next().unwrap_or_default();
        !name.is_empty() && [&self.name, without_unit, &self.unit].into_iter().any(|heading| words(heading) == name)
    }
}

/// The choice that finds `columns[index]` again, also in a list: its name if that is enough, or else its number.
pub(super) fn choice_of(columns: &[Column], index: usize) -> Channel {
    let Ok(choice) = columns[index].name.parse();
    let is_enough = matches!(&choice, Channel::Name(name) if !name.is_empty()) && find(columns, &choice) == [index];
    if is_enough { choice } else { Channel::Number(columns[index].number) }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}", self.number)?;
        if self.name.is_empty() { Ok(()) } else { write!(f, " {:?}", self.name) }
    }
}

/// Picks the signals that `choice` names, or else the first, and the column that says when their rows were taken.
pub(super) fn select(columns: &[Column], choice: Option<&Channel>) -> Result<Selection> {
    let roles: Vec<Role> = columns.iter().map(Column::role).collect();
    let with_role = |role: Role| roles.iter().enumerate().filter(move |each| *each.1 == role).map(|(index, _)| index);
    let refuse = |problem: String| {
        let signals: Vec<String> = with_role(Role::Signal).take(16).map(|index| columns[index].to_string()).collect();
        let advice = if signals.is_empty() {
            "no column holds a signal".into()
        } else {
            format!("the signals are {}", signals.join(", "))
        };
        Error::Channel(format!("{problem}; {advice}"))
    };

    let is_only_signal = with_role(Role::Signal).count() == 1;
    // A MATLAB file may hold short arrays of settings beside the recording.
    let longest = with_role(Role::Signal).filter_map(|index| columns[index].length).max().unwrap_or(0);
    let first = || {
        with_role(Role::Signal)
            .find(|index| columns[*index].length.is_none_or(|length| 2 * length >= longest))
            .ok_or_else(|| refuse("the table holds only times, indices or text".into()))
    };
    let one = |choice: &Channel| match find(columns, choice)[..] {
        [index] => match roles[index] {
            Role::Signal => Ok(index),
            Role::NoNumbers => Err(refuse(format!("{} holds no numbers", columns[index]))),
            _ => Err(refuse(format!("{} is a time or an index, not a signal", columns[index]))),
        },
        [] => Err(refuse(format!("there is no column {choice}"))),
        _ => Err(refuse(format!("more than one column is named {choice}, so choose by number"))),
    };
    let is_heading = |choice: &Channel| !find(columns, choice).is_empty();
    let chosen = |choice: &Channel| match if let Channel::Learnt(learnt) = choice { learnt } else { choice } {
        Channel::All if !is_heading(choice) => {
            let length = columns[first()?].length;
            Ok(with_role(Role::Signal).filter(|index| columns[*index].length == length).collect())
        }
        Channel::List(choices) if !is_heading(choice) => choices.iter().map(one).collect(),
        _ => Ok(vec![one(choice)?]),
    };
    let signals: Vec<usize> = match choice {
        None => vec![first()?],
        Some(choice @ Channel::Learnt(_)) if choice.count() == Some(with_role(Role::Signal).count()) => {
            chosen(choice).unwrap_or_else(|_| with_role(Role::Signal).collect())
        }
        Some(choice) => chosen(choice)?,
    };
    check_distinct(&signals)?;
    let signal = signals[0];
    if let Some(other) = signals.iter().find(|other| columns[**other].length != columns[signal].length) {
        return Err(refuse(format!("{} and {} differ in length", columns[signal], columns[*other])));
    }

    // Where each channel has its own times, they are the nearest to its left.
    let candidates = with_role(Role::Time).chain(with_role(Role::Index));
    let time = candidates.filter(|index| columns[*index].length == columns[signal].length).min_by_key(|&index| {
        let column = &columns[index];
        let stands_still = column.head.first() == column.head.last();
        let lacks_unit = column.seconds_per_unit().is_none();
        (stands_still, lacks_unit, column.is_clock, roles[index] != Role::Time, index > signal, index.abs_diff(signal))
    });
    Ok(Selection { signals, time, is_only_signal })
}

/// The columns that match `choice` best.
fn find(columns: &[Column], choice: &Channel) -> Vec<usize> {
    let matching =
        |test: &dyn Fn(&Column) -> bool| (0..columns.len()).filter(|i| test(&columns[*i])).collect::<Vec<_>>();
    let (exact, name) = match choice {
        Channel::Number(number) => (matching(&|column| column.number == *number), number.to_string()),
        Channel::Name(name) => (matching(&|column| column.name == *name), name.clone()),
        Channel::Learnt(channel) => return find(columns, channel),
        // A heading may hold a comma, or be the word `all`.
        Channel::List(_) | Channel::All => {
            let is_heading = |column: &Column| column.name.contains(',') || *choice == Channel::All;
            return matching(&|column| is_heading(column) && column.answers_to(&choice.text()));
        }
    };
    if exact.is_empty() { matching(&|column| column.answers_to(&name)) } else { exact }
}
