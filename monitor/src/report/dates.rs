//! Putting right the dates of a run whose clock was set after it had started.

use std::collections::VecDeque;

use crate::Time;
use crate::record::{Event, Record};

/// Two weeks of heartbeats. Records further back than this keep their dates.
const MOST_HELD: usize = 20_000;
/// A clock that gains or loses this much on the signal between two records was set.
const JUMP_SECONDS: f64 = 3_600.0;

/// Holds a run's records back, and passes them on in order once no later one can change their dates.
pub struct Dates<F> {
    held: VecDeque<Record>,
    pass_on: F,
}

impl<F: FnMut(Record)> Dates<F> {
    pub fn new(pass_on: F) -> Self {
        Self { held: VecDeque::new(), pass_on }
    }

    pub fn add(&mut self, record: Record) {
        if matches!(record.event, Event::Start(_)) {
            self.release(0);
        }
        // Each sensor's position goes by its own converter.
        if let Some(last) = self.held.iter().rfind(|held| held.sensor == record.sensor) {
            let jump = (record.time.seconds() - last.time.seconds()) - (record.position - last.position);
            let was_set = last.clock_unset && !record.clock_unset;
            if was_set || jump.abs() > JUMP_SECONDS && record.position > last.position {
                for earlier in self.held.iter_mut().filter(|held| held.sensor == record.sensor) {
                    earlier.time = Time::from_seconds(earlier.time.seconds() + jump);
                    earlier.clock_unset = record.clock_unset;
                }
            }
        }
        self.held.push_back(record);
        self.release(MOST_HELD);
    }

    pub fn finish(mut self) {
        self.release(0);
    }

    fn release(&mut self, kept: usize) {
        self.held.drain(..self.held.len().saturating_sub(kept)).for_each(&mut self.pass_on);
    }
}
