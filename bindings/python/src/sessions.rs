//! One session for each thread that is inside a model at the same time.

use std::sync::{Mutex, MutexGuard, PoisonError};

use corehum_engine::{Plan, Session};
use pyo3::prelude::*;

use crate::error::refused;

pub struct Sessions {
    plan: Plan,
    threads: usize,
    idle: Mutex<Vec<Idle>>,
}

/// A session, and the process that its worker threads run in if it has any.
struct Idle(Option<Session>, Option<u32>);

impl Sessions {
    pub fn new(plan: &Plan, threads: usize) -> Self {
        Self { plan: plan.clone(), threads, idle: Mutex::default() }
    }

    /// Runs `work` on an idle session, with the GIL released.
    pub fn lend<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut Session) -> PyResult<T> + Send) -> PyResult<T> {
        let idle = self.idle(py).pop().and_then(|mut idle| idle.take());
        let mut session = idle.map_or_else(|| Session::with_threads(&self.plan, self.threads), Ok).map_err(refused)?;
        let result = py.detach(|| work(&mut session));
        let process = (session.threads() > 1).then(std::process::id);
        self.idle(py).push(Idle(Some(session), process));
        result
    }

    /// The lock is only held along with the GIL, so a `fork` never copies it locked.
    fn idle(&self, _: Python<'_>) -> MutexGuard<'_, Vec<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Idle {
    /// A `fork` copies no worker thread, so its session would wait for ever, whether it were run or dropped.
    fn take(&mut self) -> Option<Session> {
        let session = self.0.take()?;
        if self.1.is_some_and(|process| process != std::process::id()) {
            std::mem::forget(session);
            return None;
        }
        Some(session)
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.take();
    }
}
