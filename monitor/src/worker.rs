//! A thread for work on a disk, which may be slow or hang.
//!
//! The watch waits for each job, so that things happen in order. But it waits only so long, and not at all while an
//! earlier job is overdue.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError, channel};
use std::time::Duration;

/// How often an idle worker tends its state.
const IDLE: Duration = Duration::from_secs(1);

/// What a worker holds.
pub trait Tend: Send + 'static {
    /// Tries again whatever has failed.
    fn tend(&mut self) {}
}

enum Job<State> {
    Tend,
    Next(Box<dyn FnOnce(&mut State) + Send>),
    Last(Box<dyn FnOnce(State) + Send>),
}

pub struct Worker<State> {
    jobs: Sender<Job<State>>,
    patience: Duration,
    /// Closes when the job that took too long is done.
    overdue: Option<Receiver<()>>,
    /// The jobs that were queued behind that one.
    queued: usize,
}

/// Lets another thread have a worker tend its state at once.
pub struct Bell<State>(Sender<Job<State>>);

impl<State: Tend> Worker<State> {
    pub fn start(name: &str, patience: Duration, mut state: State) -> io::Result<Self> {
        let (jobs, waiting) = channel();
        std::thread::Builder::new().name(name.into()).spawn(move || {
            loop {
                match waiting.recv_timeout(IDLE) {
                    Ok(Job::Next(job)) => job(&mut state),
                    Ok(Job::Last(job)) => return job(state),
                    Ok(Job::Tend) | Err(RecvTimeoutError::Timeout) => state.tend(),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(Self { jobs, patience, overdue: None, queued: 0 })
    }

    /// Runs `job` after those before it. `None` means that it is not done yet.
    pub fn run<T: Send + 'static>(&mut self, job: impl FnOnce(&mut State) -> T + Send + 'static) -> Option<T> {
        let ((answer, answered), (running, done)) = (channel(), channel::<()>());
        let _ = self.jobs.send(Job::Next(Box::new(move |state| {
            let _ = answer.send(job(state));
            drop(running);
        })));
        if self.is_stuck() {
            self.queued += 1;
            return None;
        }
        let result = answered.recv_timeout(self.patience).ok();
        (self.overdue, self.queued) = (result.is_none().then_some(done), 0);
        result
    }

    /// How many jobs wait behind one that is overdue.
    pub fn backlog(&self) -> usize {
        if self.is_stuck() { self.queued } else { 0 }
    }

    pub fn bell(&self) -> Bell<State> {
        Bell(self.jobs.clone())
    }

    fn is_stuck(&self) -> bool {
        self.overdue.as_ref().is_some_and(|done| done.try_recv() == Err(TryRecvError::Empty))
    }
}

impl<State> Drop for Worker<State> {
    /// Waits for the state to be dropped, so that its files are complete and unlocked.
    fn drop(&mut self) {
        let (running, done) = channel::<()>();
        let _ = self.jobs.send(Job::Last(Box::new(move |state| drop((state, running)))));
        let _ = done.recv_timeout(self.patience);
    }
}

impl<State> Bell<State> {
    pub fn ring(&self) {
        let _ = self.0.send(Job::Tend);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Tend for Vec<u32> {}

    #[test]
    fn jobs_behind_one_that_hangs_are_not_waited_for_and_still_run_in_order() {
        let mut worker = Worker::start("test", Duration::from_millis(1), Vec::new()).unwrap();
        let ((release, hang), (answer, answered)) = (channel::<()>(), channel());
        assert_eq!(worker.run(move |_| hang.recv()), None);
        worker.patience = Duration::MAX;
        assert_eq!([1, 2].map(|number| worker.run(move |all| all.push(number))), [None; 2]);
        worker.run(move |all| answer.send(all.clone()));
        assert_eq!(worker.backlog(), 3);
        drop(release);
        assert_eq!(answered.recv().unwrap(), [1, 2]);
        assert_eq!(worker.run(|all| all.len()), Some(2));
    }
}
