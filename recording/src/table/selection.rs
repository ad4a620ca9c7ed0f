//! Choosing a table's signals, and the column that says when their rows were taken.

use super::{
    column::{Column, Role},
    units::words,
};
use crate::{Channel, Error, ReadOptions, Result, channel::check_distinct, error::invalid};

/// The columns to read, as positions in the list that they were chosen from.
pub(super) struct Selection {
    pub signals: Vec<usize>,
    /// What finds each of the signals again.
    pub choices: Vec<Channel>,
    pub time: Option<usize>,
    pub is_only_signal: bool,
    pub note: Option<String>,
    /// Says that a column is headed as time, but cannot serve as that.
    pub unread_times: Option<String>,
}

struct Chooser<'a> {
    columns: &'a [Column],
    roles: Vec<Role>,
}

/// Picks the signals that `options` name, or else the first, and their time column.
pub(super) fn select(columns: &[Column], options: &ReadOptions) -> Result<Selection> {
    let chooser = Chooser { columns, roles: columns.iter().map(Column::role).collect() };
    let candidates = chooser.with_roles(&[Role::Signal, Role::Steady]);
    let signals = match &options.channel {
        None => chooser.all()?[..1].to_vec(),
        Some(choice @ Channel::Learnt(learnt)) => match chooser.chosen(learnt, choice) {
            Err(_) if choice.count() == Some(candidates.len()) => candidates.clone(),
            Err(_) if choice.count() == Some(chooser.signals().len()) && choice.count() > Some(1) => chooser.signals(),
            signals => signals?,
        },
        Some(choice) => chooser.chosen(choice, choice)?,
    };
    check_distinct(&signals)?;
    let first = &columns[signals[0]];
    if let Some(other) = signals.iter().find(|other| columns[**other].length != first.length) {
        return Err(chooser.refuse(format!("{first} and {} differ in length", columns[*other])));
    }
    let time = chooser.time_of(signals[0]).filter(|_| !options.ignore_times);
    if let Some(axis) = time.filter(|index| chooser.roles[*index] == Role::Index && columns[*index].is_frequency()) {
        invalid!("{} makes this a spectrum, not a recording", columns[axis]);
    }
    let choices = signals.iter().map(|index| chooser.choice_of(*index, options.channel.as_ref())).collect();
    let is_dead_sibling = |index: &&usize| **index < signals[0] && are_siblings(&columns[**index], first);
    let dead = candidates
        .iter()
        .find(is_dead_sibling)
        .filter(|index| options.channel.is_none() && chooser.roles[**index] == Role::Steady);
    let note = dead.map(|dead| format!("there is no signal in {}; reading {first}", columns[*dead]));
    let unread_times = columns
        .iter()
        .find(|column| time.is_none() && !options.ignore_times && column.head.is_empty() && column.is_named_time())
        .map(|column| format!("{column} holds no times in a form that is read"));
    Ok(Selection { signals, choices, time, is_only_signal: candidates.len() == 1, note, unread_times })
}

impl Chooser<'_> {
    fn with_roles(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.columns.len()).filter(|index| roles.contains(&self.roles[*index])).collect()
    }

    /// The columns that hold a signal. If none does, they are those that may be a dead sensor.
    fn signals(&self) -> Vec<usize> {
        let signals = self.with_roles(&[Role::Signal]);
        if signals.is_empty() { self.with_roles(&[Role::Steady]) } else { signals }
    }

    fn refuse(&self, problem: String) -> Error {
        let signals: Vec<String> =
            self.signals().iter().take(16).map(|index| self.columns[*index].to_string()).collect();
        Error::Channel(match signals.is_empty() {
            true => format!("{problem}; no column holds a signal"),
            false => format!("{problem}; the signals are {}", signals.join(", ")),
        })
    }

    /// The first long signal, and the others of its length. A MATLAB file may hold short arrays of settings too.
    fn all(&self) -> Result<Vec<usize>> {
        let length = |index: &usize| self.columns[*index].length;
        let candidates = self.with_roles(&[Role::Signal, Role::Steady]);
        let longest = candidates.iter().filter_map(length).max().unwrap_or(0);
        let is_long = |index: &usize| length(index).is_none_or(|length| 2 * length >= longest);
        let mut long: Vec<usize> = candidates.into_iter().filter(is_long).collect();
        if long.iter().any(|index| self.roles[*index] == Role::Signal) {
            long.retain(|index| self.roles[*index] == Role::Signal);
        }
        let first = *long.first().ok_or_else(|| self.refuse("the table holds only times, indices or text".into()))?;
        long.retain(|index| length(index) == length(&first));
        Ok(long)
    }

    /// The columns that `choice` means. It is `whole`, or what that was learnt on.
    fn chosen(&self, choice: &Channel, whole: &Channel) -> Result<Vec<usize>> {
        // A heading may hold a comma, or be the word `all`.
        let is_heading = || !self.find(choice).is_empty();
        match choice {
            Channel::All if !is_heading() => self.all(),
            Channel::List(choices) if !is_heading() => choices.iter().map(|choice| self.one(choice)).collect(),
            _ => Ok(vec![self.one(whole)?]),
        }
    }

    fn one(&self, choice: &Channel) -> Result<usize> {
        let problem = match self.find(choice)[..] {
            [index] => match self.roles[index] {
                Role::Signal | Role::Steady => return Ok(index),
                Role::NoNumbers => format!("{} holds no numbers", self.columns[index]),
                _ => format!("{} is a time or an index, not a signal", self.columns[index]),
            },
            [] => format!("there is no column {choice}"),
            _ => format!("more than one column is named {choice}, so choose by number"),
        };
        Err(self.refuse(problem))
    }

    /// The columns that match `choice` best: exactly, or in their words, or in the last of their words.
    fn find(&self, choice: &Channel) -> Vec<usize> {
        let (text, wanted) = (choice.text(), words(&choice.text()));
        let bare = |column: &Column| words(column.name.split(['(', '[']).next().unwrap_or_default());
        let has_words = |column: &Column| [words(&column.name), bare(column), words(&column.unit)].contains(&wanted);
        let tests: &[&dyn Fn(&Column) -> bool] = match choice {
            Channel::Learnt(learnt) => {
                let found = self.find(learnt);
                return without_file_number(&text).filter(|_| found.is_empty()).map_or(found, |rest| self.find(&rest));
            }
            Channel::Number(number) => &[&|column| column.number == *number, &has_words],
            _ if wanted.is_empty() => &[&|column| !text.is_empty() && column.name == text],
            Channel::Name(_) => &[&|column| column.name == text, &has_words, &|column| {
                bare(column).ends_with(&wanted)
                    || !column.name.ends_with([')', ']']) && words(&column.name).ends_with(&wanted)
            }],
            Channel::List(_) => &[&|column| column.name.contains(',') && has_words(column)],
            Channel::All => &[&has_words],
        };
        let matching = |test: &&dyn Fn(&Column) -> bool| {
            (0..self.columns.len()).filter(|index| test(&self.columns[*index])).collect::<Vec<_>>()
        };
        tests.iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// What finds the column at `index` again, also in a list: the name that was `asked` for, its own, or its number.
    fn choice_of(&self, index: usize, asked: Option<&Channel>) -> Channel {
        let Ok(own) = self.columns[index].name.parse();
        let asked = match asked {
            Some(Channel::List(choices)) => &choices[..],
            asked => asked.map_or(&[][..], std::slice::from_ref),
        };
        let is_enough = |choice: &&Channel| matches!(choice, Channel::Name(_)) && self.find(choice) == [index];
        asked.iter().chain([&own]).find(is_enough).cloned().unwrap_or(Channel::Number(self.columns[index].number))
    }

    /// Where each channel has its own times, they are the nearest to its left.
    fn time_of(&self, signal: usize) -> Option<usize> {
        let Column { length, known_role, .. } = self.columns[signal];
        let candidates = self.with_roles(&[Role::Time, Role::Index]).into_iter();
        // A format that knows its signals states their rate as well.
        candidates.filter(|index| self.columns[*index].length == length && known_role.is_none()).min_by_key(|&index| {
            let column = &self.columns[index];
            let stands_still = column.head.first() == column.head.last();
            let lacks_unit = column.seconds_per_unit().is_none();
            let is_index = self.roles[index] != Role::Time;
            (stands_still, lacks_unit, column.is_clock, is_index, index > signal, index.abs_diff(signal))
        })
    }
}

/// Whether two columns seem to come from sensors of one kind. A steady `id` or `load` is no dead sensor.
///
/// Their names differ in one letter, as those of a sensor's axes do, or share their first or last word, which may be
/// the unit. Columns without names must stand side by side.
fn are_siblings(column: &Column, other: &Column) -> bool {
    let (name, other_name) = (&column.name, &other.name);
    if name.is_empty() && other_name.is_empty() {
        return column.number + 1 == other.number;
    }
    let letters = name.bytes().zip(other_name.bytes()).filter(|(a, b)| a != b).count();
    // The struct that holds both says nothing about their kind.
    let own_words = |column: &Column| {
        let name =
            column.name.rsplit_once('.').filter(|_| column.length.is_some()).map_or(&*column.name, |(_, field)| field);
        words(&format!("{name} {}", column.unit))
    };
    let (own, others) = (own_words(column), own_words(other));
    let is_alike =
        name.len() == other_name.len() && letters == 1 || own.first() == others.first() || own.last() == others.last();
    is_alike && column.length == other.length
}

/// `DE_time` for `X105_DE_time`, whose first word changes from file to file.
fn without_file_number(name: &str) -> Option<Channel> {
    let (number, rest) = name.strip_prefix('X')?.split_once('_')?;
    number.parse::<u32>().ok().map(|_| Channel::Name(rest.to_owned()))
}
