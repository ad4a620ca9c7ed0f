//! Walking a file's segments, to learn where each channel's values lie.
//!
//! A segment has a lead-in, metadata that amends that of the segment before, and any number of equal chunks of values.

use std::collections::HashMap;

use super::{
    fields::{Fields, Properties, damaged},
    index::{Index, Values},
};
use crate::{
    Result,
    bytes::{Budget, Bytes},
    error::invalid,
    table::{array, series::Run},
};

const LEAD_IN: u64 = 28;
const HAS_METADATA: u32 = 1 << 1;
const HAS_NEW_LIST: u32 = 1 << 2;
const IS_INTERLEAVED: u32 = 1 << 5;
const IS_BIG_ENDIAN: u32 = 1 << 6;
const NO_DATA: u32 = u32::MAX;
const SAME_INDEX: u32 = 0;

/// The file, a group or a channel.
#[derive(Default)]
pub(super) struct Object {
    /// Nothing, the group's name, or that and the channel's.
    pub path: Vec<String>,
    pub properties: Properties,
    pub values: Option<Values>,
    pub runs: Vec<Run>,
    index: Option<Index>,
    /// Whether it is in the current list, and then whether it has values there.
    has_data: Option<bool>,
}

#[derive(Default)]
struct Walk {
    objects: Vec<Object>,
    by_path: HashMap<String, usize>,
    /// The objects of the current segment, in the order of their values.
    list: Vec<usize>,
    budget: Budget,
}

/// Every object, and a note if the file was cut short.
pub(super) fn read(bytes: &mut Bytes) -> Result<(Vec<Object>, Vec<String>)> {
    let (mut walk, mut position, length) = (Walk::default(), 0, bytes.len());
    while position < length {
        let lead_in = bytes.at(position, LEAD_IN as usize)?;
        // A power cut can leave zeros.
        if lead_in.len() < LEAD_IN as usize || lead_in.iter().all(|byte| *byte == 0) {
            break;
        }
        let mut fields = Fields { bytes: lead_in.strip_prefix(b"TDSm").ok_or_else(damaged)?, big_endian: false };
        let flags = fields.u32()?;
        fields.big_endian = flags & IS_BIG_ENDIAN != 0;
        let (big_endian, _version, rest, metadata) = (fields.big_endian, fields.u32()?, fields.u64()?, fields.u64()?);
        let [start, end] = [metadata, rest].map(|offset| (position + LEAD_IN).saturating_add(offset));
        if start > end {
            return Err(damaged());
        } else if start > length {
            break;
        }
        if flags & HAS_METADATA != 0 {
            Budget::default().spend(metadata)?;
            walk.amend(Fields { bytes: bytes.at(position + LEAD_IN, metadata as usize)?, big_endian }, flags)?;
        }
        if start < end.min(length) {
            walk.place(start, end.min(length) - start, flags, end > length)?;
        }
        position = end;
    }
    let note = "the file was cut short or never closed; read the samples that it holds";
    Ok((walk.objects, Vec::from_iter((position != length).then(|| note.to_owned()))))
}

impl Walk {
    fn amend(&mut self, mut fields: Fields<'_>, flags: u32) -> Result<()> {
        if flags & HAS_NEW_LIST != 0 {
            self.list.drain(..).for_each(|at| self.objects[at].has_data = None);
        }
        for _ in 0..fields.u32()? {
            let at = *self.by_path.entry(fields.string()?).or_insert_with_key(|path| {
                self.objects.push(Object { path: names(path), ..Object::default() });
                self.objects.len() - 1
            });
            // Groups are objects too.
            array::check_count(self.objects.len() / 2)?;
            let (object, kind) = (&mut self.objects[at], fields.u32()?);
            if ![NO_DATA, SAME_INDEX].contains(&kind) {
                object.index = Some(Index::read(kind, &mut fields)?);
            }
            if object.has_data.replace(kind != NO_DATA).is_none() {
                self.list.push(at);
            }
            fields.properties(&mut object.properties)?;
        }
        Ok(())
    }

    /// Shares the `length` bytes at `start` among the channels of the current list.
    fn place(&mut self, start: u64, length: u64, flags: u32, is_torn: bool) -> Result<()> {
        let index = |at: &usize| {
            let object = &self.objects[*at];
            Some((*at, object.index.as_ref().filter(|index| object.has_data == Some(true) && index.count > 0)?))
        };
        let (list, indices): (Vec<usize>, Vec<&Index>) = self.list.iter().filter_map(index).unzip();
        let runs = layout(&indices, length, flags & IS_INTERLEAVED != 0, is_torn).ok_or_else(damaged)?;
        let values: Vec<_> = indices.iter().map(|index| index.values).collect();
        for ((at, runs), values) in list.into_iter().zip(runs).zip(values) {
            let object = &mut self.objects[at];
            if !object.runs.is_empty() && object.values != values {
                invalid!("TDMS channel {:?} changes its type", object.path.join("/"));
            }
            object.values = values;
            for run in runs.into_iter().filter(|run| run.length > 0 && values.is_some()) {
                self.budget.spend(size_of::<Run>() as u64)?;
                object.runs.push(Run { offset: start + run.offset, ..run });
            }
        }
        Ok(())
    }
}

/// A part of a chunk that holds `count` rows of `width` bytes: one channel's values, or several side by side.
#[derive(Clone, Copy)]
struct Buffer {
    count: u64,
    width: u64,
    bytes: u64,
}

/// For each channel, its values in the whole chunks of `length` bytes, and those in a last part of a chunk.
fn layout(indices: &[&Index], length: u64, is_interleaved: bool, is_torn: bool) -> Option<Vec<[Run; 2]>> {
    let Some(first) = indices.first() else { return Some(Vec::new()) };
    let rows = |count: u64, width: u64| Some(Buffer { count, width, bytes: count.checked_mul(width)? });
    // Each channel's buffer, and its offset in that buffer's rows.
    let mut places = Vec::new();
    let buffers: Vec<Buffer> = if let Some((_, widths)) = &first.buffers {
        let mut counts = vec![0; widths.len()];
        for index in indices {
            let (buffer, _) = index.buffers.as_ref().filter(|(_, own)| own == widths)?;
            counts[*buffer] = index.count.max(counts[*buffer]);
            places.push((*buffer, index.offset));
        }
        counts.into_iter().zip(widths).map(|(count, width)| rows(count, (*width).into())).collect::<Option<_>>()?
    } else if indices.iter().any(|index| index.buffers.is_some()) {
        return None;
    } else if is_interleaved {
        let mut width = 0u64;
        for index in indices {
            places.push((0, width.checked_add(index.offset)?));
            width = width.checked_add(index.bytes / index.count)?;
        }
        vec![rows(first.count, width)?]
    } else {
        places.extend(indices.iter().map(|index| index.offset).enumerate());
        indices
            .iter()
            .map(|index| Buffer { count: index.count, width: index.bytes / index.count, bytes: index.bytes })
            .collect()
    };

    let chunk = buffers.iter().try_fold(0u64, |sum, buffer| sum.checked_add(buffer.bytes))?;
    let (chunks, rest) = (length.checked_div(chunk)?, length % chunk);
    let (mut offset, mut last_offset, mut runs) = (0, length - rest, Vec::new());
    for Buffer { count, width, bytes } in buffers {
        // A file that was torn ends anywhere. A writer that ran out of samples gives each channel the same share.
        let last_count = match is_torn {
            true => count.min((length - last_offset).checked_div(width).unwrap_or(0)),
            false => (u128::from(count) * u128::from(rest) / u128::from(chunk)) as u64,
        };
        let block = if bytes == chunk { (u64::MAX, 0) } else { (count, chunk) };
        runs.push([
            Run { offset, stride: width, length: chunks.saturating_mul(count), block },
            Run::new(last_offset, width, last_count),
        ]);
        offset += bytes;
        last_offset = last_offset.saturating_add(if is_torn { bytes } else { last_count * width }).min(length);
    }
    let shifted = |(buffer, offset): (usize, u64)| {
        runs[buffer].map(|run| Run { offset: run.offset.saturating_add(offset).min(length), ..run })
    };
    Some(places.into_iter().map(shifted).collect())
}

/// The names in a path such as `/'Group'/'Bob''s channel'`.
fn names(path: &str) -> Vec<String> {
    let inner = path.strip_prefix("/'").and_then(|path| path.strip_suffix('\''));
    inner.into_iter().flat_map(|inner| inner.splitn(2, "'/'")).map(|name| name.replace("''", "'")).collect()
}
