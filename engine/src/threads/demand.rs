//! Which threads will read each float of the arena before it is next written.

use std::ops::Range;

use super::MOST_THREADS;

/// A set of threads, with a bit for each.
pub type Threads = u8;

const ALL: Threads = (1 << MOST_THREADS) - 1;

/// The members of a set.
pub fn each(threads: Threads) -> impl Iterator<Item = usize> {
    (0..MOST_THREADS).filter(move |thread| threads & 1 << thread != 0)
}

/// How a thread may come by floats that it reads.
#[derive(Clone, Copy)]
pub enum Supply {
    /// It must compute them, since no parcels are exchanged before it reads them.
    Own,
    /// They can be sent to it as soon as they are computed.
    Relayed,
    /// They can be sent to it at the next exchange.
    Exchanged,
}

impl Supply {
    const ALL: [Self; 3] = [Self::Own, Self::Relayed, Self::Exchanged];

    fn bits(self, threads: Threads) -> u16 {
        u16::from(threads) << (self as usize * MOST_THREADS)
    }

    fn threads(self, bits: u16) -> Threads {
        (bits >> (self as usize * MOST_THREADS)) as Threads & ALL
    }
}

/// For each float, a set of threads for each kind of [`Supply`].
pub struct Demand(Vec<u16>);

impl Demand {
    pub fn none(arena_len: usize) -> Self {
        Self(vec![0; arena_len])
    }

    /// The threads that want any of `runs`, in the order of [`Supply`].
    pub fn of(&self, runs: impl Iterator<Item = Range<usize>>) -> [Threads; 3] {
        let any = runs.fold(0, |any, run| self.0[run].iter().fold(any, |any, bits| any | bits));
        Supply::ALL.map(|supply| supply.threads(any))
    }

    /// The parts of `run` that `thread` wants by way of `supply`.
    pub fn parts(&self, run: Range<usize>, thread: usize, supply: Supply) -> impl Iterator<Item = Range<usize>> {
        let (bit, mut end) = (supply.bits(1 << thread), run.start);
        self.0[run].chunk_by(move |a, b| (a ^ b) & bit == 0).filter_map(move |part| {
            end += part.len();
            (part[0] & bit != 0).then(|| end - part.len()..end)
        })
    }

    /// Goes back past the reading of `run` by `thread`.
    pub fn read(&mut self, run: Range<usize>, thread: usize, supply: Supply) {
        self.0[run].iter_mut().for_each(|bits| *bits |= supply.bits(1 << thread));
    }

    /// Goes back past the writing of `run`.
    pub fn write(&mut self, run: Range<usize>) {
        self.0[run].fill(0);
    }

    /// Goes back past a move from `source` to `target`, and returns the threads that must make it.
    pub fn shift(&mut self, source: Range<usize>, target: usize) -> Threads {
        let target = target..target + source.len();
        // A parcel holds floats where they were written, so it must arrive before they are moved.
        let sooner =
            |&bits: &u16| bits & !Supply::Exchanged.bits(ALL) | Supply::Own.bits(Supply::Exchanged.threads(bits));
        let moved: Vec<_> = self.0[target.clone()].iter().map(sooner).collect();
        self.write(target);
        self.0[source].iter_mut().zip(&moved).for_each(|(bits, moved)| *bits |= moved);
        anyone(moved.iter().fold(0, |any, moved| any | moved))
    }

    /// Goes back past an exchange of parcels.
    pub fn exchange(&mut self) {
        self.0.iter_mut().for_each(|bits| *bits = Supply::Exchanged.bits(anyone(*bits)));
    }
}

fn anyone(bits: u16) -> Threads {
    Supply::Own.threads(bits) | Supply::Relayed.threads(bits) | Supply::Exchanged.threads(bits)
}
