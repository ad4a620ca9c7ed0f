//! Splitting a line that has no quotes, eight bytes at a time. Nearly every row of samples is one.

/// Puts the end of each cell of the line at the start of `text` into `ends`, and returns their number.
///
/// Gives `None` if the line holds a quote, has too many cells, or does not end well within `text`.
#[inline]
pub(super) fn split(text: &[u8], separator: u8, ends: &mut [usize]) -> Option<usize> {
    let mut cells = 0;
    for (index, word) in text.as_chunks().0.iter().enumerate() {
        let find = |byte| marks(u64::from_le_bytes(*word), byte);
        let position = |marks: u64| 8 * index + marks.trailing_zeros() as usize / 8;
        let stops = find(b'\n') | find(b'\r') | find(b'"');
        let before_the_stop = stops.wrapping_sub(1) & !stops;
        let mut separators = find(separator) & before_the_stop;
        while separators != 0 {
            *ends.get_mut(cells)? = position(separators);
            cells += 1;
            separators &= separators - 1;
        }
        if stops != 0 {
            *ends.get_mut(cells)? = position(stops);
            return (text[position(stops)] != b'"').then_some(cells + 1);
        }
    }
    None
}

/// The top bit of each byte of `word` that equals `byte`.
#[inline]
fn marks(word: u64, byte: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    let differences = word ^ u64::from_le_bytes([byte; 8]);
    !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS)
}
