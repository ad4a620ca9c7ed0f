//! A dataset that is stored in chunks, which are unpacked as the reading reaches them.

use std::{io, ops::Range};

use hdf5_reader::{ByteOrder, Dataset, Datatype, H5Type, SliceInfo, SliceInfoElem, error::Result};

use super::damaged;
use crate::bytes::Packed;

/// The room for unpacked chunks, which neighbouring reads and channels share.
pub(super) const CACHE_BYTES: usize = 8 << 20;
/// Every read searches the index of the chunks, so it takes at least this many bytes.
const SHORTEST_READ: u64 = 1 << 18;

/// The values of a dataset in their logical order, with the last axis adjacent.
pub(super) struct Chunks {
    dataset: Dataset,
    value_bytes: u64,
    /// How many values there are along time and the axes after it. No channel reaches past such a stretch.
    stretch: u64,
}

impl Chunks {
    /// `None` unless `dataset` has chunks, and the cache can hold those that cover one moment of all its channels.
    pub fn of(dataset: &Dataset, value_bytes: usize) -> Option<Self> {
        let (shape, chunk) = (dataset.shape(), dataset.chunks()?);
        let time = (0..shape.len()).max_by_key(|axis| shape[*axis]).filter(|_| chunk.len() == shape.len())?;
        let moment_bytes = chunk.iter().enumerate().try_fold(value_bytes as u64, |bytes, (axis, length)| {
            let covered = if axis == time { 1 } else { shape[axis] };
            bytes.checked_mul(covered.checked_next_multiple_of((*length).into())?)
        })?;
        let stretch = shape[time..].iter().copied().try_fold(1, u64::checked_mul)?;
        // A read may span the end of one chunk and the start of the next.
        let fits = (1..=CACHE_BYTES as u64 / 2).contains(&moment_bytes);
        fits.then(|| Self { dataset: dataset.clone(), value_bytes: value_bytes as u64, stretch })
    }

    /// The smallest slice that is an unbroken run of values and holds `first` to `last`, after its first value.
    fn slice_around(&self, first: u64, last: u64) -> (u64, SliceInfo) {
        let shape = self.dataset.shape();
        let (mut start, mut step, mut is_narrow) = (0, shape.iter().product::<u64>(), true);
        let selection = |length: &u64| {
            step /= length;
            let (low, high) = if is_narrow { (first / step % length, last / step % length) } else { (0, length - 1) };
            (start, is_narrow) = (start + low * step, is_narrow && low == high);
            SliceInfoElem::Slice { start: low, end: high + 1, step: 1 }
        };
        let selections = shape.iter().map(selection).collect();
        (start, SliceInfo { selections })
    }

    fn read<const N: usize>(&self, slice: &SliceInfo) -> Result<Vec<u8>> {
        let (values, _) = self.dataset.read_slice::<Stored<N>>(slice)?.into_raw_vec_and_offset();
        Ok(values.into_iter().map(|value| value.0).collect::<Vec<_>>().into_flattened())
    }
}

impl Packed for Chunks {
    fn unpack(&self, wanted: Range<u64>, block: &mut Vec<u8>) -> io::Result<u64> {
        let (first, end) = (wanted.start / self.value_bytes, wanted.end.div_ceil(self.value_bytes));
        let ahead = (SHORTEST_READ / self.value_bytes).min(self.stretch - first % self.stretch);
        let (start, slice) = self.slice_around(first, end.max(first + ahead) - 1);
        let bytes = match self.value_bytes {
            1 => self.read::<1>(&slice),
            2 => self.read::<2>(&slice),
            3 => self.read::<3>(&slice),
            4 => self.read::<4>(&slice),
            _ => self.read::<8>(&slice),
        };
        *block = bytes.map_err(|error| io::Error::other(damaged(error)))?;
        Ok(start * self.value_bytes)
    }
}

/// One value as the file stores it. `hdf5-reader` gives slices only as typed values.
#[derive(Clone)]
#[repr(transparent)]
struct Stored<const N: usize>([u8; N]);

impl<const N: usize> H5Type for Stored<N> {
    fn hdf5_type() -> Datatype {
        Datatype::FixedPoint { size: N as u8, signed: false, byte_order: ByteOrder::LittleEndian }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> Result<Self> {
        let cut_short = || hdf5_reader::error::Error::InvalidData("a value is cut short".into());
        bytes.first_chunk().copied().map(Self).ok_or_else(cut_short)
    }

    fn element_size(_: &Datatype) -> usize {
        N
    }

    fn native_copy_compatible(_: &Datatype) -> bool {
        true
    }
}
