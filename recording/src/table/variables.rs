//! The named arrays of a MATLAB, HDF5 or `.npz` file, among which a scalar may give the rate.

use std::collections::HashMap;

use super::{array, rate::StatedRate, series::Series, units::stated_rate};
use crate::{Encoding, Error, ReadOptions, Result, bytes::Bytes, decoder::Opened};

/// How deep structs, cells and groups may lie in each other.
pub(super) const DEEPEST: usize = 16;
/// Within a struct, a shorter array is a setting. Only so many are kept, since a file may hold thousands.
const SHORTEST_FIELD: u64 = 16;
const MOST_SETTINGS: usize = 64;
/// An array of this length is a recording, and not a list of settings.
const SHORTEST_RECORDING: u64 = 1_024;

#[derive(Default)]
pub(super) struct Variables {
    series: Vec<Series>,
    /// Each rate, after the struct that holds it.
    rates: Vec<(String, StatedRate)>,
    /// Why the first array that may be the signal was not taken.
    passed_over: Option<String>,
    /// The same for the first that has too many axes or channels, with its shape.
    stack: Option<(String, Vec<u64>)>,
}

/// The struct that holds `name`, with its dot, and the rest of the name.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.rfind('.').map_or(0, |dot| dot + 1))
}

/// What may hold the rate of `series`, from the inside out, each with its dot: its variable, its structs, and the file.
fn holders(series: &Series) -> Vec<String> {
    let variable = series.name.rsplit_once(':').filter(|(_, channel)| channel.parse::<u8>().is_ok());
    let path = variable.map_or(&*series.name, |(variable, _)| variable).to_owned() + ".";
    path.rmatch_indices('.').map(|(dot, _)| path[..=dot].to_owned()).chain([String::new()]).collect()
}

impl Variables {
    /// Takes the array at `offset`, whose `shape` has the adjacent axis first. `describe` adds what else the file says
    /// about each of its channels.
    pub fn add(
        &mut self,
        name: &str,
        bytes: &Bytes,
        stored: Encoding,
        offset: u64,
        shape: &[u64],
        describe: impl Fn(Series) -> Series,
    ) -> Result<()> {
        if shape.iter().all(|length| *length == 1) {
            let mut bytes = bytes.clone();
            let scalar = bytes.at(offset, stored.bytes())?;
            if scalar.len() == stored.bytes() {
                self.add_scalar(name, stored.value(scalar));
            }
            return Ok(());
        }
        let is_setting = name.contains(['.', '{']) && shape.iter().all(|length| *length < SHORTEST_FIELD);
        if is_setting && self.series.len() >= MOST_SETTINGS || shape.contains(&0) {
            return Ok(());
        }
        match Series::of_matrix(name, bytes, stored, offset, shape) {
            Ok(channels) => self.extend(channels.into_iter().map(describe)),
            Err(error) => {
                self.stack.get_or_insert((format!("variable {name:?}: {error}"), shape.to_vec()));
                Ok(())
            }
        }
    }

    pub fn extend(&mut self, series: impl IntoIterator<Item = Series>) -> Result<()> {
        self.series.extend(series);
        array::check_count(self.series.len())
    }

    /// Takes a single number, which may be the rate.
    pub fn add_scalar(&mut self, name: &str, value: f64) {
        // PicoScope's and Keysight's oscilloscopes give these in seconds.
        const INTERVALS: &[&str] = &["Tinterval", "XInc"];
        let (holder, field) = split(name);
        let rate = match INTERVALS.contains(&field) {
            true => StatedRate::of_interval(value),
            false => stated_rate(&format!("{field} {value:e}")).or_else(|| {
                let (quantity, unit) = field.rsplit_once('_')?;
                stated_rate(&format!("{quantity} {value:e} {unit}"))
            }),
        };
        if self.rates.len() < array::MOST_COLUMNS {
            self.rates.extend(rate.map(|rate| (holder.to_owned(), rate)));
        }
    }

    /// Remembers that the variable `name` is `what`, in case the file holds nothing better.
    pub fn pass_over(&mut self, name: &str, what: &str) {
        self.passed_over.get_or_insert_with(|| format!("variable {name:?} is {what}, which is not read"));
    }

    pub fn open(self, options: &ReadOptions) -> Result<Opened> {
        let Self { mut series, rates, passed_over, stack } = self;
        // Beside a stack of examples, a vector with a value for each holds their labels.
        let longest = series.iter().map(Series::len).max();
        let is_all = |shape: &[u64]| longest.is_none_or(|length| options.channel.is_none() && shape.contains(&length));
        if let Some((reason, _)) = stack.filter(|(_, shape)| is_all(shape)) {
            return Err(Error::Invalid(reason));
        }
        if series.is_empty() {
            let reason = passed_over.unwrap_or_else(|| "the file holds no array of real numbers".into());
            return Err(Error::Invalid(format!("{reason}; save the signal as a vector or a matrix")));
        }
        // Variables outside any struct keep their numbers whatever else the file holds.
        series.sort_by_key(|series| series.name.contains(['.', '{']));
        let recordings = series.iter().filter(|series| series.len() >= SHORTEST_RECORDING);
        let lengths: HashMap<String, u64> =
            recordings.flat_map(|series| holders(series).into_iter().map(|holder| (holder, series.len()))).collect();
        for series in &mut series {
            series.rate = rate_of(series, &rates, &lengths);
        }
        array::open(series, Vec::new(), options)
    }
}

/// The rate among the attributes of `series`, or in the innermost struct around it that has one, or in the structs
/// within that if they agree. One whose recording, by its `lengths`, is another keeps its rate to itself.
fn rate_of(series: &Series, rates: &[(String, StatedRate)], lengths: &HashMap<String, u64>) -> Option<StatedRate> {
    let is_shared = |scope: &String| lengths.get(scope).is_none_or(|length| *length == series.len());
    holders(series).into_iter().find_map(|holder| {
        let own = rates.iter().find(|(scope, _)| *scope == holder).map(|(_, rate)| *rate);
        let mut within =
            rates.iter().filter(|(scope, _)| scope.starts_with(&holder) && is_shared(scope)).map(|(_, rate)| *rate);
        own.or_else(|| within.next().filter(|first| within.all(|other| other == *first)))
    })
}
