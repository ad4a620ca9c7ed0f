//! Cutting an unevenly spaced axis into pieces that are evenly spaced, so that a kernel can walk each.
//!
//! Upsampling, rolling and merging transposed axes all leave tables of addresses that are a few such pieces.

use super::layout::Axis;

/// The most interleaved pieces that are looked for.
const LONGEST_PERIOD: usize = 16;

/// `len` indices of an axis, every `step`-th from `start`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub start: usize,
    pub step: usize,
    pub len: usize,
}

/// The fewest pieces that cover `axis`, in each of which the addresses rise evenly or stay, unless that is over `most`.
pub fn pieces(axis: &Axis, most: usize) -> Option<Vec<Piece>> {
    let mut best = None;
    for step in 1..=LONGEST_PERIOD.min(axis.len()) {
        let most = best.as_ref().map_or(most, |best: &Vec<Piece>| best.len() - 1);
        let found: Vec<_> = (0..step).flat_map(|start| runs(axis, start, step)).take(most + 1).collect();
        best = if found.len() <= most { Some(found) } else { best };
    }
    best
}

/// Covers every `step`-th index from `start` on.
fn runs(axis: &Axis, mut start: usize, step: usize) -> impl Iterator<Item = Piece> {
    std::iter::from_fn(move || {
        let mut gaps = (start + step..axis.len()).step_by(step).map(|at| axis.at(at) - axis.at(at - step)).peekable();
        let stride = gaps.peek().copied().filter(|&gap| gap >= 0);
        let piece = Piece { start, step, len: 1 + gaps.take_while(|&gap| Some(gap) == stride).count() };
        start += piece.len * step;
        (piece.start < axis.len()).then_some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_cut_into_runs_or_into_interleaved_pieces_whichever_are_fewer() {
        let cut = |offsets: &[isize], most| pieces(&Axis::Table(offsets.into()), most);
        let piece = |start, step, len| Piece { start, step, len };
        assert_eq!(cut(&[0, 1, 2, -3, -2, -1], 9), Some(vec![piece(0, 1, 3), piece(3, 1, 3)]));
        assert_eq!(cut(&[0, 0, 5, 5, 10, 10, 15], 9), Some(vec![piece(0, 2, 4), piece(1, 2, 3)]));
        assert_eq!(cut(&[0, -1, -2, -3], 3), None);
    }
}
