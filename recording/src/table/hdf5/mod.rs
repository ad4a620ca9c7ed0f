//! HDF5 files, and MATLAB version 7.3 files, which are HDF5 too. `hdf5-reader` parses them.

mod chunks;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use hdf5_reader::{
    Attribute, ByteOrder, BytesStorage, CompoundField, Dataset, Datatype, FileStorage, Hdf5File, OpenOptions,
    group::Group,
    io::Cursor,
    messages::{HdfMessage, layout::DataLayout},
    storage::DynStorage,
};

use self::chunks::Chunks;
use super::{
    series::{LONGEST_RECORD, Run, Series},
    variables::{DEEPEST, Variables},
};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind,
};

/// Where MATLAB keeps what its cells refer to.
const REFERENCED: &str = "#refs#";
/// The most that deflate shrinks any data by.
const BEST_COMPRESSION: u64 = 1_032;

enum Member {
    Group(Group),
    Dataset(Box<Dataset>),
}

struct Walk {
    file: Hdf5File,
    bytes: Bytes,
    variables: Variables,
    budget: Budget,
    /// What a cell may refer to, by its address.
    referenced: HashMap<u64, Member>,
    /// The groups so far, since links may go round in a circle.
    seen: HashSet<u64>,
}

fn damaged(error: hdf5_reader::error::Error) -> Error {
    Error::Invalid(format!("the HDF5 data is damaged, or of a kind that is not read: {error}"))
}

pub(crate) fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let storage: DynStorage = match bytes.file() {
        Some(file) => Arc::new(FileStorage::from_file(file.try_clone()?).map_err(damaged)?),
        None => Arc::new(BytesStorage::new(bytes.at(0, usize::MAX)?.to_vec())),
    };
    let limits = OpenOptions::default().with_chunk_cache_bytes(chunks::CACHE_BYTES);
    let file = Hdf5File::from_storage_with_options(storage, limits).map_err(damaged)?;
    let root = file.root_group().map_err(damaged)?;
    let (variables, budget, referenced, seen) = Default::default();
    let mut walk = Walk { file, bytes, variables, budget, referenced, seen };
    if let Ok(group) = root.group(REFERENCED) {
        walk.referenced = members(&group)?.map(|(_, address, member)| (address, member)).collect();
    }
    walk.add("", Member::Group(root), 0)?;
    walk.variables.open(options)
}

/// Each member of `group`, after its name and address.
fn members(group: &Group) -> Result<impl Iterator<Item = (String, u64, Member)> + use<>> {
    let (groups, datasets) = group.members().map_err(damaged)?;
    let datasets =
        datasets.into_iter().map(|set| (set.name().to_owned(), set.address(), Member::Dataset(Box::new(set))));
    Ok(datasets.chain(groups.into_iter().map(|group| (group.name().to_owned(), group.address(), Member::Group(group)))))
}

fn encoding_of(datatype: &Datatype) -> Option<Encoding> {
    let (kind, size, order) = match datatype {
        Datatype::FloatingPoint { size, byte_order } => (Kind::Float, size, byte_order),
        Datatype::FixedPoint { size, signed, byte_order } => {
            (if *signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
        }
        _ => return None,
    };
    Encoding::new(kind, (*size).into(), *order == ByteOrder::BigEndian)
}

/// Gives `series` the unit, the scale and the missing value that its `attributes` state in the way of NetCDF-4.
fn described(mut series: Series, attributes: &[Attribute]) -> Series {
    let attribute = |key: &str| attributes.iter().find(|attribute| attribute.name == key);
    let number = |key: &str| attribute(key)?.read_as_f64().ok();
    let (offset, factor) = (number("add_offset"), number("scale_factor"));
    series.scales.extend(offset.or(factor).map(|_| vec![offset.unwrap_or(0.0), factor.unwrap_or(1.0)]));
    series.missing = number("_FillValue").filter(|value| !value.is_nan());
    let unit = attribute("units").or(attribute("unit")).and_then(|unit| unit.read_string().ok()).unwrap_or_default();
    // As in `seconds since 2024-05-01`.
    series.in_unit(unit.split(" since ").next().unwrap_or_default())
}

impl Walk {
    fn add(&mut self, name: &str, member: Member, depth: usize) -> Result<()> {
        let within = |field: &str| if name.is_empty() { field.to_owned() } else { format!("{name}.{field}") };
        let attributes = match &member {
            Member::Group(group) => group.attributes().unwrap_or_default(),
            Member::Dataset(dataset) => dataset.attributes(),
        };
        let attribute = |key: &str| attributes.iter().find(|attribute| attribute.name == key);
        let class = attribute("MATLAB_class").and_then(|class| class.read_string().ok()).unwrap_or_default();
        if attribute("MATLAB_object_decode").is_some() {
            self.variables.pass_over(name, "a table or another object");
            return Ok(());
        }
        let is_other = ["char", "logical"].contains(&&*class)
            || attribute("MATLAB_empty").or(attribute("MATLAB_sparse")).is_some();
        if is_other || depth > DEEPEST {
            return Ok(());
        }
        for attribute in attributes.iter().filter(|attribute| attribute.shape.iter().all(|length| *length == 1)) {
            if let Ok(value) = attribute.read_as_f64() {
                self.variables.add_scalar(&within(&attribute.name), value);
            }
        }
        match member {
            Member::Group(group) if self.seen.insert(group.address()) => members(&group)?
                .filter(|(field, ..)| !field.starts_with('#'))
                .try_for_each(|(field, _, member)| self.add(&within(&field), member, depth + 1)),
            Member::Group(_) => Ok(()),
            Member::Dataset(dataset) => self.add_dataset(name, &dataset, &attributes, depth),
        }
    }

    fn add_dataset(&mut self, name: &str, dataset: &Dataset, attributes: &[Attribute], depth: usize) -> Result<()> {
        match (dataset.dtype(), encoding_of(dataset.dtype())) {
            (Datatype::Reference { .. }, _) => {
                for (address, index) in self.read_whole(dataset)?.as_chunks().0.iter().zip(1u64..) {
                    if let Some(member) = self.referenced.remove(&u64::from_le_bytes(*address)) {
                        self.add(&format!("{name}{{{index}}}"), member, depth + 1)?;
                    }
                }
            }
            (Datatype::Compound { fields, size }, _) => self.add_records(name, dataset, fields, (*size).into())?,
            (_, Some(encoding)) => {
                let (bytes, offset) = self.values(dataset, Chunks::of(dataset, encoding.bytes()))?;
                let shape = Vec::from_iter(dataset.shape().iter().rev().copied());
                self.variables.add(name, &bytes, encoding, offset, &shape, |series| described(series, attributes))?;
            }
            (Datatype::FloatingPoint { size, .. }, _) => {
                self.variables.pass_over(name, &format!("of {size}-byte floats"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds each field that holds real numbers, in a table whose records take `stride` bytes.
    fn add_records(&mut self, name: &str, dataset: &Dataset, fields: &[CompoundField], stride: u64) -> Result<()> {
        let is_complex = matches!(fields, [real, _] if ["r", "real"].contains(&&*real.name));
        let (&[length], false, 1..=LONGEST_RECORD) = (dataset.shape(), is_complex, stride) else {
            self.variables.pass_over(name, "complex, or records that are not a plain table");
            return Ok(());
        };
        let (bytes, start) = self.values(dataset, None)?;
        self.variables.extend(fields.iter().filter_map(|field| {
            let offset = u64::from(field.byte_offset);
            let encoding =
                encoding_of(&field.datatype).filter(|encoding| offset + encoding.bytes() as u64 <= stride)?;
            let run = Run::new(start.saturating_add(offset), stride, length);
            Some(Series::new(&format!("{name}.{}", field.name), bytes.clone(), encoding, [run]))
        }))
    }

    /// The bytes that hold the values of `dataset`, and where in them they start.
    fn values(&mut self, dataset: &Dataset, chunks: Option<Chunks>) -> Result<(Bytes, u64)> {
        let length = dataset.raw_byte_len().map_err(damaged)? as u64;
        Ok(if let Some(offset) = self.offset_in_file(dataset, length) {
            (self.bytes.clone(), offset)
        } else if let Some(chunks) = chunks {
            // Chunks that were never written read as zeros, so a damaged length could otherwise go on for ever.
            self.budget.spend(length.saturating_sub(self.bytes.len().saturating_mul(BEST_COMPRESSION)))?;
            (Bytes::of_packed(length, chunks), 0)
        } else {
            (self.read_whole(dataset)?.into(), 0)
        })
    }

    /// Where the `length` bytes of `dataset` start, if the file holds them in one piece.
    fn offset_in_file(&self, dataset: &Dataset, length: u64) -> Option<u64> {
        let (header, superblock) = (self.file.get_or_parse_header(dataset.address()).ok()?, self.file.superblock());
        let layout = header.messages.iter().find_map(|message| match message {
            HdfMessage::DataLayout(message) => Some(&message.layout),
            _ => None,
        });
        let DataLayout::Contiguous { address, size } = *layout? else { return None };
        let is_written = size == length && !Cursor::is_undefined_offset(address, superblock.offset_size);
        superblock.base_address.checked_add(address).filter(|_| is_written)
    }

    fn read_whole(&mut self, dataset: &Dataset) -> Result<Vec<u8>> {
        self.budget.spend(dataset.raw_byte_len().map_err(damaged)? as u64)?;
        dataset.read_raw_bytes().map_err(damaged)
    }
}
