//! Storage that starts on a cache line.

use std::ops::{Deref, DerefMut};

/// Floats in a cache line, which is also the widest vector.
pub const ALIGNMENT: usize = 16;

/// A fixed run of floats that starts on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct AlignedFloats {
    storage: Box<[f32]>,
    start: usize,
    len: usize,
}

impl AlignedFloats {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        // Aligning by hand keeps the allocator's lazily zeroed pages, which an over-aligned type would give up.
        let storage = vec![0.0; len + ALIGNMENT].into_boxed_slice();
        let start = storage.as_ptr().align_offset(ALIGNMENT * size_of::<f32>());
        Self { storage, start, len }
    }
}

impl From<&[f32]> for AlignedFloats {
    fn from(values: &[f32]) -> Self {
        let mut aligned = Self::zeroed(values.len());
        aligned.copy_from_slice(values);
        aligned
    }
}

impl Deref for AlignedFloats {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.storage[self.start..][..self.len]
    }
}

impl DerefMut for AlignedFloats {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.start..][..self.len]
    }
}

impl AsMut<[f32]> for AlignedFloats {
    fn as_mut(&mut self) -> &mut [f32] {
        self
    }
}
