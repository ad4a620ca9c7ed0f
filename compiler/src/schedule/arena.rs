//! Laying buffers out in one arena, so that those which are never live together share memory.

use std::ops::RangeInclusive;

use corehum_engine::operators::ALIGNMENT;

/// A request for `len` floats over a span of time.
#[derive(Clone, Debug)]
pub struct Lifetime {
    pub len: usize,
    pub time: RangeInclusive<usize>,
}

impl Lifetime {
    fn meets(&self, other: &Self) -> bool {
        self.time.start() <= other.time.end() && other.time.start() <= self.time.end()
    }
}

/// The offset of each request, and the arena's length. The largest goes first, into the first gap that fits.
pub fn lay_out(requests: &[Lifetime]) -> (Vec<usize>, usize) {
    let mut largest_first: Vec<_> = (0..requests.len()).collect();
    largest_first.sort_by_key(|&request| std::cmp::Reverse(requests[request].len));
    let (mut offsets, mut by_offset, mut arena_len) = (vec![0; requests.len()], Vec::<usize>::new(), 0);
    for request in largest_first {
        let mut offset = 0;
        for &other in by_offset.iter().filter(|&&other| requests[other].meets(&requests[request])) {
            if offset + requests[request].len <= offsets[other] {
                break;
            }
            offset = offset.max((offsets[other] + requests[other].len).next_multiple_of(ALIGNMENT));
        }
        offsets[request] = offset;
        by_offset.insert(by_offset.partition_point(|&other| offsets[other] <= offset), request);
        arena_len = arena_len.max(offset + requests[request].len);
    }
    (offsets, arena_len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_alternates_between_two_places() {
        let chain: Vec<_> = (0..10).map(|step| Lifetime { len: 160, time: step..=step + 1 }).collect();
        assert_eq!(lay_out(&chain).1, 320);
    }

    #[test]
    fn no_float_has_two_owners_at_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut request = |_| {
                let start = random.usize(0..20);
                Lifetime { len: random.usize(1..100), time: start..=start + random.usize(0..6) }
            };
            let requests: Vec<_> = (0..30).map(&mut request).collect();
            let (offsets, len) = lay_out(&requests);
            for moment in 0..26 {
                let mut taken = vec![false; len];
                for (request, offset) in
                    requests.iter().zip(&offsets).filter(|(request, _)| request.time.contains(&moment))
                {
                    assert!(offset % ALIGNMENT == 0 && !taken[*offset..][..request.len].contains(&true));
                    taken[*offset..][..request.len].fill(true);
                }
            }
        }
    }
}
