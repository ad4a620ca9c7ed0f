//! Counting heap allocations.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering};

static IN_PROCESS: AtomicUsize = AtomicUsize::new(0);
thread_local!(static ON_THREAD: Cell<usize> = const { Cell::new(0) });

/// The system's allocator, counting. A test binary makes it its `#[global_allocator]`.
pub struct Counting;

// SAFETY: every request goes to the system's allocator unchanged. Reallocating and zeroing default to `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        IN_PROCESS.fetch_add(1, Ordering::Relaxed);
        ON_THREAD.set(ON_THREAD.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The allocations that this thread makes in `work`.
pub fn on_this_thread(work: impl FnOnce()) -> usize {
    count(|| ON_THREAD.get(), work)
}

/// The allocations that any thread makes during `work`. Only a binary with a single test can rely on it.
pub fn in_process(work: impl FnOnce()) -> usize {
    count(|| IN_PROCESS.load(Ordering::Relaxed), work)
}

fn count(counter: impl Fn() -> usize, work: impl FnOnce()) -> usize {
    let start = counter();
    drop(std::hint::black_box(Box::new(0)));
    let before = counter();
    assert!(before > start, "`Counting` is not the global allocator");
    work();
    counter() - before
}
