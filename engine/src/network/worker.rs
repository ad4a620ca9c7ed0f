//! A second thread for a network's side lane.
//!
//! The worker has an arena of its own, laid out like the session's, so the two threads share no activations. Only the
//! lane's inputs and results are copied across. Between windows it sleeps.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use corehum_kernels::FlushDenormals;

use crate::format::Lanes;
use crate::{AlignedFloats, Error, Plan};

/// How long the caller polls for a lane that is nearly done, since going to sleep costs about as much.
const PATIENCE: Duration = Duration::from_micros(100);

pub struct Worker {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    plan: Plan,
    lanes: Lanes,
    desk: Mutex<Desk>,
    changed: Condvar,
    /// Set until the worker has done what it was given. It changes only under the lock, but can be polled without.
    busy: AtomicBool,
}

struct Desk {
    memory: AlignedFloats,
    dismissed: bool,
}

impl Worker {
    /// Starts a worker, if the plan has a side lane to give it.
    pub fn start(plan: &Plan) -> Result<Option<Self>, Error> {
        let Some(lanes) = plan.program().network.lanes.clone() else { return Ok(None) };
        let memory = AlignedFloats::zeroed(plan.0.arena_len + plan.0.network.scratch_len());
        let desk = Mutex::new(Desk { memory, dismissed: false });
        let shared = Arc::new(Shared { plan: plan.clone(), lanes, desk, changed: Condvar::new(), busy: true.into() });
        let served = Arc::clone(&shared);
        let thread = std::thread::Builder::new().name("corehum-lane".into()).spawn(move || served.serve());
        let worker = Self { shared, thread: Some(thread.map_err(Error::Thread)?) };
        // A thread allocates as it starts, so let it finish that now.
        drop(worker.shared.wait_until_idle());
        Ok(Some(worker))
    }

    /// Runs the whole network: both lanes side by side, then the rest.
    pub fn run(&self, arena: &mut [f32], scratch: &mut [f32]) {
        let Shared { plan, lanes, changed, busy, .. } = &*self.shared;
        let mut desk = self.shared.lock();
        copy(&lanes.imports, arena, &mut desk.memory);
        busy.store(true, Ordering::Relaxed);
        drop(desk);
        changed.notify_one();

        let (network, joined) = (&plan.0.network, lanes.side_steps + lanes.main_steps);
        network.run(lanes.side_steps..joined, arena, scratch);
        copy(&lanes.exports, &self.shared.wait_until_idle().memory, arena);
        network.run(joined..network.all_steps().end, arena, scratch);
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_busy(&self) -> bool {
        self.busy.load(Ordering::Relaxed)
    }

    fn wait_until_idle(&self) -> MutexGuard<'_, Desk> {
        let start = Instant::now();
        while self.is_busy() && start.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        self.changed.wait_while(self.lock(), |_| self.is_busy()).unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        let _mode = FlushDenormals::enable();
        let mut desk = self.lock();
        loop {
            self.busy.store(false, Ordering::Relaxed);
            self.changed.notify_one();
            let woken = self.changed.wait_while(desk, |desk| !self.is_busy() && !desk.dismissed);
            desk = woken.unwrap_or_else(PoisonError::into_inner);
            if desk.dismissed {
                return;
            }
            let (arena, scratch) = desk.memory.split_at_mut(self.plan.0.arena_len);
            self.plan.0.network.run(0..self.lanes.side_steps, arena, scratch);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.lock().dismissed = true;
        self.shared.changed.notify_one();
        // A worker that panicked has already said so.
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn copy(ranges: &[Range<usize>], source: &[f32], target: &mut [f32]) {
    for range in ranges {
        target[range.clone()].copy_from_slice(&source[range.clone()]);
    }
}
