//! Hands jobs to workers a piece at a time, and their results back in order, in bounded memory.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

/// How many results may wait for a job that is not the first. It lets long files be decoded side by side.
const BACKLOG: usize = 1_024;

/// Each job has a `Reader`, which one worker holds at a time, and gives a sequence of `Output`s.
pub struct Queue<Reader, Output> {
    state: Mutex<State<Reader, Output>>,
    has_work: Condvar,
    has_output: Condvar,
    job_count: usize,
    workers: usize,
}

struct State<Reader, Output> {
    /// The jobs that have been started and not consumed, from number `first_job`.
    jobs: VecDeque<Job<Reader, Output>>,
    first_job: usize,
    stopped: bool,
}

struct Job<Reader, Output> {
    /// Absent while a worker holds it, and once the job has no more pieces.
    reader: Option<Reader>,
    exhausted: bool,
    /// A place for each piece that has been taken and not consumed, from number `first_piece`.
    outputs: VecDeque<Option<Output>>,
    first_piece: usize,
}

/// Which piece a worker has taken.
#[derive(Clone, Copy)]
pub struct Ticket {
    pub job: usize,
    piece: usize,
}

impl<Reader, Output> Queue<Reader, Output> {
    pub fn new(job_count: usize, workers: usize) -> Self {
        let state = Mutex::new(State { jobs: VecDeque::new(), first_job: 0, stopped: false });
        Self { state, has_work: Condvar::new(), has_output: Condvar::new(), job_count, workers }
    }

    /// Waits for the earliest piece that is free, and gives its job's reader unless the job is new.
    pub fn take(&self) -> Option<(Ticket, Option<Reader>)> {
        let mut state = self.lock();
        while !state.stopped {
            let (first_job, started) = (state.first_job, state.jobs.len());
            for (position, job) in state.jobs.iter_mut().enumerate() {
                let room = if position == 0 { 4 * self.workers } else { BACKLOG };
                if job.reader.is_some() && job.outputs.len() < room {
                    let ticket = Ticket { job: first_job + position, piece: job.first_piece + job.outputs.len() };
                    job.outputs.push_back(None);
                    return Some((ticket, job.reader.take()));
                }
            }
            if first_job + started < self.job_count && started < 2 * self.workers {
                state.jobs.push_back(Job { reader: None, exhausted: false, outputs: [None].into(), first_piece: 0 });
                return Some((Ticket { job: first_job + started, piece: 0 }, None));
            }
            state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// Frees the job for another worker. No reader means that the ticket's piece is the last.
    pub fn hand_back(&self, ticket: Ticket, reader: Option<Reader>) {
        let mut state = self.lock();
        let job = state.job(ticket);
        (job.exhausted, job.reader) = (reader.is_none(), reader);
        self.has_work.notify_one();
    }

    pub fn deliver(&self, ticket: Ticket, output: Output) {
        let mut state = self.lock();
        let job = state.job(ticket);
        job.outputs[ticket.piece - job.first_piece] = Some(output);
        self.has_output.notify_one();
    }

    /// Waits for the next output and gives it with its job's number, or `None` after the last.
    pub fn next_in_order(&self) -> Option<(usize, Output)> {
        let mut state = self.lock();
        while !state.stopped && state.first_job < self.job_count {
            let number = state.first_job;
            if let Some(job) = state.jobs.front_mut()
                && let Some(output) = job.outputs.pop_front_if(|output| output.is_some()).flatten()
            {
                job.first_piece += 1;
                if job.exhausted && job.outputs.is_empty() {
                    state.jobs.pop_front();
                    state.first_job += 1;
                }
                self.has_work.notify_one();
                return Some((number, output));
            }
            state = self.has_output.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// A guard that ends all waiting when it is dropped.
    pub fn stop_on_drop(&self) -> Stop<'_, Reader, Output> {
        Stop(self)
    }

    fn lock(&self) -> MutexGuard<'_, State<Reader, Output>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Reader, Output> State<Reader, Output> {
    fn job(&mut self, ticket: Ticket) -> &mut Job<Reader, Output> {
        &mut self.jobs[ticket.job - self.first_job]
    }
}

pub struct Stop<'a, Reader, Output>(&'a Queue<Reader, Output>);

impl<Reader, Output> Drop for Stop<'_, Reader, Output> {
    fn drop(&mut self) {
        self.0.lock().stopped = true;
        self.0.has_work.notify_all();
        self.0.has_output.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::Queue;

    #[test]
    fn outputs_come_in_order_however_the_workers_race() {
        let lengths = [1, 3_000, 1, 1, 40, 2_000, 2, 1];
        let expected: Vec<_> =
            lengths.iter().enumerate().flat_map(|(job, &pieces)| (0..pieces).map(move |piece| (job, piece))).collect();
        for workers in [1, 2, 7] {
            let queue = Queue::new(lengths.len(), workers);
            let work = || {
                while let Some((ticket, reader)) = queue.take() {
                    let piece: usize = reader.unwrap_or(0);
                    queue.hand_back(ticket, Some(piece + 1).filter(|next| *next < lengths[ticket.job]));
                    if piece.is_multiple_of(500) {
                        thread::yield_now();
                    }
                    queue.deliver(ticket, piece);
                }
            };
            let outputs: Vec<_> = thread::scope(|scope| {
                let _stop = queue.stop_on_drop();
                for _ in 0..workers {
                    scope.spawn(work);
                }
                std::iter::from_fn(|| queue.next_in_order()).collect()
            });
            assert_eq!(outputs, expected);
        }
    }
}
