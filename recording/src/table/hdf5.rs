//! HDF5 files, and MATLAB version 7.3 files, which are HDF5 too. `hdf5-reader` parses them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use hdf5_reader::{ByteOrder, Dataset, Datatype, FileStorage, Hdf5File, group::Group};

use super::variables::{DEEPEST, Variables};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind,
};

/// Where MATLAB keeps what its cells refer to.
const REFERENCED: &str = "#refs#";

enum Member {
    Group(Group),
    Dataset(Box<Dataset>),
}

#[derive(Default)]
struct Walk {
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
    let file = match bytes.file() {
        Some(file) => FileStorage::from_file(file.try_clone()?).and_then(|file| Hdf5File::from_storage(Arc::new(file))),
        None => Hdf5File::from_bytes(bytes.at(0, usize::MAX)?),
    };
    let root = file.and_then(|file| file.root_group()).map_err(damaged)?;
    let mut walk = Walk::default();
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
            Member::Dataset(dataset) => self.add_dataset(name, &dataset, depth),
        }
    }

    fn add_dataset(&mut self, name: &str, dataset: &Dataset, depth: usize) -> Result<()> {
        let mut values = || {
            self.budget.spend(dataset.raw_byte_len().map_err(damaged)? as u64)?;
            dataset.read_raw_bytes().map_err(damaged)
        };
        let (kind, size, order) = match dataset.dtype() {
            Datatype::FloatingPoint { size, byte_order } => (Kind::Float, size, byte_order),
            Datatype::FixedPoint { size, signed, byte_order } => {
                (if *signed { Kind::Signed } else { Kind::Unsigned }, size, byte_order)
            }
            Datatype::Reference { .. } => {
                for (address, index) in values()?.as_chunks().0.iter().zip(1u64..) {
                    if let Some(member) = self.referenced.remove(&u64::from_le_bytes(*address)) {
                        self.add(&format!("{name}{{{index}}}"), member, depth + 1)?;
                    }
                }
                return Ok(());
            }
            Datatype::Compound { .. } => {
                self.variables.pass_over(name, "complex or a table of records");
                return Ok(());
            }
            _ => return Ok(()),
        };
        let Some(encoding) = Encoding::new(kind, (*size).into(), *order == ByteOrder::BigEndian) else { return Ok(()) };
        let (bytes, shape) = (values()?.into(), Vec::from_iter(dataset.shape().iter().rev().copied()));
        self.variables.add(name, &bytes, [encoding; 2], 0, &shape)
    }
}
