//! Carrying parts of one thread's arena to the same place in another's.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread polls for a parcel before it sleeps, since sleeping and waking cost about as much.
const PATIENCE: Duration = Duration::from_micros(200);

/// A slot for each parcel of a run. Each is sent once and received once before the next run starts.
pub struct Post {
    slots: Vec<Slot>,
    closed: AtomicBool,
}

/// No parcel will come any more.
#[derive(Debug, PartialEq)]
pub struct Closed;

/// On a cache line of its own, so that polling it disturbs no other.
#[repr(align(64))]
struct Slot {
    ranges: Vec<Range<usize>>,
    contents: Mutex<Contents>,
    /// It changes only under the lock, but can be polled without.
    is_full: AtomicBool,
    changed: Condvar,
}

struct Contents {
    floats: Vec<f32>,
    /// Whether the receiver must be woken, which takes a call of the system.
    is_awaited: bool,
}

impl Post {
    /// For `parcels` that each hold some ranges of the arena.
    pub fn new(parcels: Vec<Vec<Range<usize>>>) -> Self {
        let slot = |ranges: Vec<Range<usize>>| {
            let floats = Vec::with_capacity(ranges.iter().map(ExactSizeIterator::len).sum());
            let contents = Mutex::new(Contents { floats, is_awaited: false });
            Slot { ranges, contents, is_full: false.into(), changed: Condvar::new() }
        };
        Self { slots: parcels.into_iter().map(slot).collect(), closed: false.into() }
    }

    pub fn send(&self, parcel: usize, arena: &[f32]) {
        let slot = &self.slots[parcel];
        let mut contents = slot.lock();
        contents.floats.clear();
        slot.ranges.iter().for_each(|range| contents.floats.extend_from_slice(&arena[range.clone()]));
        slot.is_full.store(true, Ordering::Relaxed);
        let is_awaited = contents.is_awaited;
        drop(contents);
        if is_awaited {
            slot.changed.notify_one();
        }
    }

    /// Waits for a parcel, and puts it in its place.
    pub fn receive(&self, parcel: usize, arena: &mut [f32]) -> Result<(), Closed> {
        let (slot, start) = (&self.slots[parcel], Instant::now());
        let is_missing = || !slot.is_full.load(Ordering::Relaxed) && !self.is_closed();
        while is_missing() && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        let waited = slot.changed.wait_while(slot.lock(), |contents| {
            contents.is_awaited = is_missing();
            contents.is_awaited
        });
        let contents = waited.unwrap_or_else(PoisonError::into_inner);
        if !slot.is_full.swap(false, Ordering::Relaxed) {
            return Err(Closed);
        }
        let mut floats = &contents.floats[..];
        for range in &slot.ranges {
            arena[range.clone()].copy_from_slice(floats.split_off(..range.len()).expect("they were sent whole"));
        }
        Ok(())
    }

    /// Ends every wait, now and from now on.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        for slot in &self.slots {
            drop(slot.lock());
            slot.changed.notify_one();
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }
}

impl Slot {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleeping_receiver_is_woken_by_its_parcel_and_by_closing() {
        let post = Post::new(vec![vec![0..1, 2..4]]);
        let once_asleep = |act: &dyn Fn()| {
            std::thread::scope(|scope| {
                let receiver = scope.spawn(|| {
                    let mut arena = [0.0; 4];
                    post.receive(0, &mut arena).map(|()| arena)
                });
                while !post.slots[0].lock().is_awaited {
                    std::thread::yield_now();
                }
                act();
                receiver.join().unwrap()
            })
        };
        assert_eq!(once_asleep(&|| post.send(0, &[1.0, 2.0, 3.0, 4.0])), Ok([1.0, 0.0, 3.0, 4.0]));
        assert_eq!(once_asleep(&|| post.close()), Err(Closed));
    }
}
