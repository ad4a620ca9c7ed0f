//! NI's TDMS files, from LabVIEW, DAQmx and FlexLogger.
//!
//! They are parsed here because no crate reads the raw counts that DAQmx logs, with their scales.

mod fields;
mod index;
mod scale;
mod segments;

use self::segments::Object;
use super::{array, column::Role, rate::StatedRate, series::Series, units::seconds_in};
use crate::{ReadOptions, Result, bytes::Bytes, decoder::Opened, error::invalid};

pub(crate) fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let (objects, mut notes) = segments::read(&mut bytes)?;
    let channels: Vec<&Object> = objects.iter().filter(|object| !object.runs.is_empty()).collect();
    let has_one_group = channels.iter().all(|channel| channel.path.first() == channels[0].path.first());
    let (mut all, mut passed_over) = (Vec::new(), Vec::new());
    for channel in channels {
        let name = channel.path[usize::from(has_one_group).min(channel.path.len())..].join("/");
        // A channel, its group and the file may each hold the scales.
        let holders = (0..=channel.path.len())
            .rev()
            .filter_map(|depth| objects.iter().find(|object| object.path == channel.path[..depth]));
        match series(&name, channel, holders, &bytes) {
            Ok(series) => all.extend(series),
            Err(reason) => passed_over.push(format!("channel {name:?} is not read: {reason}")),
        }
    }
    if let ([], [reason, ..]) = (&all[..], &passed_over[..]) {
        invalid!("{reason}");
    }
    notes.extend(passed_over.into_iter().take(3));
    array::open(all, notes, options)
}

/// The values of `channel`. `None` if they are text, flags or complex.
fn series<'a>(
    name: &str,
    channel: &Object,
    holders: impl Iterator<Item = &'a Object>,
    bytes: &Bytes,
) -> std::result::Result<Option<Series>, String> {
    let Some(values) = channel.values else { return Ok(None) };
    let mut series = Series::new(name, bytes.clone(), values.encoding, channel.runs.iter().copied());
    if values.is_time {
        series.scales.push(vec![0.0, index::TICK]);
        return Ok(Some(series.known_as(Role::Time, None).in_unit("s")));
    }
    series.scales = scale::find(holders.map(|holder| &holder.properties))?;
    let text = |key: &str| channel.properties.text(key).unwrap_or_default();
    let axis = text("wf_xunit_string").to_lowercase();
    let unit = if axis.is_empty() { Some(1.0) } else { seconds_in(&axis) };
    let unit =
        unit.ok_or_else(|| format!("it holds values against {:?}, not against time", text("wf_xunit_string")))?;
    // LabVIEW writes an interval of 1 when it was given samples without timing.
    let interval = channel.properties.number("wf_increment").filter(|interval| *interval != 1.0);
    series = series.in_unit(text("unit_string"));
    Ok(Some(match interval.and_then(|interval| StatedRate::of_interval(interval * unit)) {
        Some(rate) => series.known_as(Role::Signal, Some(rate)),
        None => series,
    }))
}
