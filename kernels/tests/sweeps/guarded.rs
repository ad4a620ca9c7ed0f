//! Memory between pages that fault when touched.

#![allow(unsafe_code)]

/// At least a page on every system.
const GUARD: usize = 1 << 16;

/// Floats between two regions that fault when touched.
pub struct Guarded {
    mapping: *mut libc::c_void,
    bytes: usize,
}

impl Guarded {
    /// Room for at least this many floats.
    pub fn new(floats: usize) -> Self {
        let bytes = (4 * floats + 1).next_multiple_of(GUARD);
        // SAFETY: a fresh anonymous mapping, of which only the middle is made accessible.
        unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let mapping = libc::mmap(std::ptr::null_mut(), bytes + 2 * GUARD, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(mapping, libc::MAP_FAILED);
            assert_eq!(libc::mprotect(mapping.byte_add(GUARD), bytes, libc::PROT_READ | libc::PROT_WRITE), 0);
            Self { mapping, bytes }
        }
    }

    /// `len` floats that touch the guard before them, or else the one after.
    pub fn floats(&mut self, len: usize, at_start: bool) -> &mut [f32] {
        // SAFETY: this is the accessible part of the mapping, which `self` owns.
        let all = unsafe { std::slice::from_raw_parts_mut(self.mapping.byte_add(GUARD).cast(), self.bytes / 4) };
        let start = if at_start { 0 } else { all.len() - len };
        &mut all[start..][..len]
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: no slice of the mapping outlives `self`.
        unsafe { libc::munmap(self.mapping, self.bytes + 2 * GUARD) };
    }
}
