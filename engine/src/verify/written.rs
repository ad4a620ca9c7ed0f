//! Which floats of an arena have been written, with a bit for each.

use std::ops::Range;

use crate::operators::Operand;

const BITS: usize = u64::BITS as usize;

#[derive(Clone)]
pub struct Written(Vec<u64>);

impl Written {
    pub fn nothing(arena_len: usize) -> Self {
        Self(vec![0; arena_len.div_ceil(BITS)])
    }

    pub fn holds(&self, range: Range<usize>) -> bool {
        let words = range.start / BITS..range.end.div_ceil(BITS);
        let inner = self.0.get(words.start + 1..words.end.saturating_sub(1)).unwrap_or_default();
        let mut ends = masks(range);
        inner.iter().all(|&word| word == u64::MAX)
            && [ends.next(), ends.next_back()].into_iter().flatten().all(|(word, mask)| self.0[word] & mask == mask)
    }

    pub fn insert(&mut self, range: Range<usize>) {
        masks(range).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn holds_operand(&self, operand: &Operand, offset: usize, rows: usize) -> bool {
        self.holds_span(operand, offset, rows) || operand.runs(offset, rows).all(|run| self.holds(run))
    }

    pub fn insert_operand(&mut self, operand: &Operand, offset: usize, rows: usize) {
        if !self.holds_span(operand, offset, rows) {
            operand.runs(offset, rows).for_each(|run| self.insert(run));
        }
    }

    /// Follows the floats of `source` as they move to `target`.
    pub fn shift(&mut self, source: Range<usize>, target: usize) {
        let stored = |word: usize| u128::from(self.0.get(word).copied().unwrap_or(0));
        // The bits that end up in `word` end at `end`, and straddle two words unless the move is by whole words.
        let arriving = |word: usize| {
            let end = source.start + (word + 1) * BITS - target;
            ((stored(end / BITS) << BITS | stored((end / BITS).wrapping_sub(1))) >> (end % BITS)) as u64
        };
        let moved: Vec<_> =
            masks(target..target + source.len()).map(|(word, mask)| (word, mask, arriving(word))).collect();
        moved.into_iter().for_each(|(word, mask, bits)| self.0[word] = self.0[word] & !mask | bits & mask);
    }

    /// A shortcut for the usual operand, which lies in memory that is written throughout. It is not taken where it
    /// would cost more than visiting the values, so verifying never costs more than the work that was checked.
    fn holds_span(&self, operand: &Operand, offset: usize, rows: usize) -> bool {
        let span = operand.span(rows);
        (span / BITS) as u64 <= operand.values(rows) && self.holds(offset..offset + span)
    }
}

/// Each word that `range` touches, with the bits that it has there.
fn masks(Range { start, end }: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, u64)> {
    (start / BITS..end.div_ceil(BITS)).map(move |word| {
        let below = |at: usize| u64::MAX.unbounded_shr((BITS - at.saturating_sub(word * BITS).min(BITS)) as u32);
        (word, below(end) & !below(start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_list_of_flags() {
        let (mut written, mut flags) = (Written::nothing(300), [false; 300]);
        let number = |round: usize, salt: usize, below: usize| (round * round * 31 + round * salt) % 1009 % below;
        for round in 0..400 {
            let (start, len, target) = (number(round, 7, 150), number(round, 13, 150), number(round, 29, 150));
            if round % 40 == 0 {
                (written, flags) = (Written::nothing(300), [false; 300]);
            } else if round % 9 == 0 {
                written.insert(start..start + len / 3);
                flags[start..start + len / 3].fill(true);
            } else {
                written.shift(start..start + len, target);
                flags.copy_within(start..start + len, target);
            }
            assert!((0..300).all(|at| written.holds(at..at + 1) == flags[at]), "round {round}");
            assert_eq!(written.holds(start..start + len), !flags[start..start + len].contains(&false));
        }
    }
}
