//! Exchanging pixels and channels, a square of vectors at a time.

use super::plane::Plane;
use crate::ALIGNMENT;
use crate::simd::{Simd, Vector};

/// Makes value `n` of each of `count` runs of `len` values a channel of pixel `n` of `target`.
///
/// # Safety
/// `run` must give the start of a run that is readable a vector past its end. `target` must have `len` pixels that are
/// writable for `count` channels.
#[inline(always)]
pub unsafe fn transpose<S: Simd>(simd: S, run: impl Fn(usize) -> *mut f32, [count, len]: [usize; 2], target: Plane) {
    for channel in (0..count).step_by(S::LANES) {
        // Only the first `LANES` entries are used, and the rest compile to nothing. A short last square repeats a run.
        let mut starts = [std::ptr::null_mut(); ALIGNMENT];
        for (index, start) in starts[..S::LANES].iter_mut().enumerate() {
            *start = run((channel + index).min(count - 1));
        }
        for pixel in (0..len).step_by(S::LANES) {
            let mut square = [simd.splat(0.0); ALIGNMENT];
            // SAFETY: passed on from the caller.
            unsafe {
                for index in 0..S::LANES {
                    square[index] = simd.read(starts[index].add(pixel));
                }
                S::Vector::transpose(&mut square);
                let target = target.from(0, pixel);
                if pixel + S::LANES <= len && channel + S::LANES <= count {
                    for (index, vector) in square[..S::LANES].iter().enumerate() {
                        vector.write(target.at(0, index).add(channel));
                    }
                } else {
                    // A copy, so that only this branch keeps the square in memory.
                    let partial = square;
                    for (index, vector) in partial[..S::LANES.min(len - pixel)].iter().enumerate() {
                        vector.write_up_to(target.at(0, index).add(channel), count - channel);
                    }
                }
            }
        }
    }
}
