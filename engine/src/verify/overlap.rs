//! Whether two operands share a value.

use std::ops::Range;

use crate::operators::Operand;

/// Whether `result`, whose channels lie side by side, may share a value with `other`. Each comes with its span.
///
/// They may interleave without sharing, as the two halves of a concatenation do.
pub fn share_a_value((result, written): (&Operand, &Range<usize>), (other, span): (&Operand, &Range<usize>)) -> bool {
    if written.end <= span.start || span.end <= written.start {
        return false;
    }
    // All pixels of both start on multiples of this, so it is enough to compare channels within one period.
    let strides = [result.row_stride, result.pixel_stride, other.row_stride, other.pixel_stride];
    let period = strides.into_iter().fold(0, greatest_common_divisor);
    let period = if period == 0 { written.end.max(span.end) } else { period };
    let phase = span.start + period - written.start % period;
    other.channels.runs().any(|(first, len)| {
        let start = (phase + first) % period;
        start < result.channels.count() || start + len > period
    })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
