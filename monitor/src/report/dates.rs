//! Putting right the dates of a run whose clock was set after it had started.

use std::collections::VecDeque;

use crate::Time;
use crate::record::{Event, Record};

/// Two weeks of heartbeats. Records further back than this keep their dates.
const MOST_HELD: usize = 20_000;
/// A clock that gains or loses this much on the signal between two records was set.
const JUMP_SECONDS: f64 = 3_600.0;
/// The share by which a sensor's own oscillator may be off. It adds up between records that are days apart.
const DRIFT: f64 = 0.1;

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
        if let Some(last) = self.held.iter().rfind(|held| pacer(held) == pacer(&record)) {
            let heard = record.position - last.position;
            let jump = record.time.seconds() - last.time.seconds() - heard;
            let was_set = last.clock_unset && !record.clock_unset;
            if was_set || jump.abs() > JUMP_SECONDS + DRIFT * heard && heard > 0.0 {
                for earlier in self.held.iter_mut().filter(|held| pacer(held) == pacer(&record)) {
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

/// The sensor whose converter gave the record its position. What comes from no plan goes by the one furthest ahead.
fn pacer(record: &Record) -> Option<&String> {
    record.fingerprint.as_ref().and(record.sensor.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sensors_whose_oscillators_are_off_move_no_date() {
        let record = |day: u8, position: f64, sensor: Option<&str>, fingerprint: Option<&str>| Record {
            event: Event::Notice { message: String::new() },
            sensor: sensor.map(Into::into),
            time: Time::from_seconds(1.8e9 + 86_400.0 * f64::from(day)),
            position: position * 86_400.0,
            clock_unset: false,
            replay: false,
            fingerprint: fingerprint.map(Into::into),
        };
        let records = [
            record(0, 0.0, None, None),
            record(9, 9.0, Some("exact"), Some("plan")),
            record(9, 9.3, Some("exact"), None),
            record(9, 9.3, None, None),
        ];
        let mut passed = Vec::new();
        let mut dates = Dates::new(|record| passed.push(record));
        records.iter().for_each(|record| dates.add(record.clone()));
        dates.finish();
        assert_eq!(passed, records);
    }
}
