//! A second thread, which does one job on memory of its own and sleeps in between.

use std::any::Any;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use corehum_kernels::{AlignedFloats, FlushDenormals};

/// How long the caller polls for a job that is nearly done, since going to sleep costs about as much.
const PATIENCE: Duration = Duration::from_micros(100);

pub struct Worker {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

struct Shared {
    desk: Mutex<Desk>,
    changed: Condvar,
    /// Set until the worker has done what it was given. It changes only under the lock, but can be polled without.
    busy: AtomicBool,
}

struct Desk {
    memory: AlignedFloats,
    dismissed: bool,
    /// What the last job panicked with.
    panic: Option<Box<dyn Any + Send>>,
}

impl Worker {
    /// Starts a thread that does `job` on `floats` floats each time that it is asked to.
    pub fn spawn(floats: usize, job: impl Fn(&mut [f32]) + Send + 'static) -> io::Result<Self> {
        let desk = Mutex::new(Desk { memory: AlignedFloats::zeroed(floats), dismissed: false, panic: None });
        let shared = Arc::new(Shared { desk, changed: Condvar::new(), busy: true.into() });
        let served = Arc::clone(&shared);
        let thread = std::thread::Builder::new().name("corehum-worker".into()).spawn(move || served.serve(job))?;
        // A thread allocates as it starts, so let it finish that now.
        drop(shared.wait_until_idle());
        Ok(Self { shared, thread: Some(thread) })
    }

    /// Lets `fill` write the worker's memory, then starts the job.
    pub fn begin(&self, fill: impl FnOnce(&mut [f32])) {
        let mut desk = self.shared.lock();
        fill(&mut desk.memory);
        desk.panic = None;
        self.shared.busy.store(true, Ordering::Relaxed);
        drop(desk);
        self.shared.changed.notify_one();
    }

    /// Waits for the job, then lets `collect` read the worker's memory. If the job panicked, so does this.
    pub fn finish(&self, collect: impl FnOnce(&[f32])) {
        let mut desk = self.shared.wait_until_idle();
        if let Some(panic) = desk.panic.take() {
            drop(desk);
            panic::resume_unwind(panic);
        }
        collect(&desk.memory);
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

    fn serve(&self, job: impl Fn(&mut [f32])) {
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
            desk.panic = panic::catch_unwind(AssertUnwindSafe(|| job(&mut desk.memory))).err();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.lock().dismissed = true;
        self.shared.changed.notify_one();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_the_job_reaches_the_caller_and_the_worker_goes_on() {
        let double = |memory: &mut [f32]| {
            assert!(memory[0] >= 0.0, "negative");
            memory[0] *= 2.0;
        };
        let worker = Worker::spawn(1, double).unwrap();
        let run = |value| {
            let mut result = 0.0;
            worker.begin(|memory| memory[0] = value);
            worker.finish(|memory| result = memory[0]);
            result
        };
        let panic = panic::catch_unwind(AssertUnwindSafe(|| run(-1.0))).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"negative"));
        assert_eq!(run(3.0), 6.0);
    }
}
