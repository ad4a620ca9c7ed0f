//! The time of day that goes with a place in the signal.

use std::path::Path;
use std::time::Instant;

use crate::input::Kind;
use crate::{Record, Time};

/// The start of 2025. A clock that says less has not been set.
const EARLIEST_SECONDS: f64 = 1_735_689_600.0;
/// systemd-timesyncd keeps this folder while it runs, and puts `synchronized` in it once it has set the clock.
const TIMESYNC: &str = "/run/systemd/timesync";
/// The least step of the system's clock that is worth a notice.
const JUMP_SECONDS: f64 = 2.0;

/// How far the watch has come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    /// Seconds since the start, gaps included.
    pub position: f64,
    /// The seconds among those that had samples. The backlog after a stall does not count the stall twice in these.
    pub heard: f64,
}

/// Dates a live signal by the system's clock, which a Pi sets late and a converter drifts from, and a replay by its
/// own length.
pub struct Clock {
    kind: Kind,
    /// When the signal began. For a live one, it follows the steps of the system's clock.
    origin: Time,
    started: Instant,
}

impl Clock {
    pub fn start(kind: Kind, began: Option<Time>) -> Self {
        let kind = if began.is_some() { Kind::Replay } else { kind };
        Self { kind, origin: began.unwrap_or_else(Time::now), started: Instant::now() }
    }

    pub fn is_replay(&self) -> bool {
        self.kind == Kind::Replay
    }

    /// The time at `moment`, which the watch has just reached, and whether it comes from a clock that is not set.
    pub fn at(&self, moment: Moment) -> (Time, bool) {
        let after = |seconds| Time::from_seconds(self.origin.seconds() + seconds);
        // A pipe may carry either, and only its pace tells which.
        let time = match self.kind {
            Kind::Replay => return (after(moment.position), false),
            Kind::Pipe if outruns_the_day(moment.heard, self.started) => after(moment.heard),
            Kind::Pipe | Kind::Device => Time::now(),
        };
        (time, is_unset(time, Path::new(TIMESYNC)))
    }

    /// The seconds from an earlier run's `record` to `moment`, or 0 if only one of the two has a clock that was set.
    pub fn age(&self, record: &Record, moment: Moment) -> f64 {
        let ((now, is_unset), then) = (self.at(moment), record.time.seconds());
        let was_unset = record.clock_unset || then < EARLIEST_SECONDS;
        if was_unset == is_unset { (now.seconds() - then).max(0.0) } else { 0.0 }
    }

    /// The seconds by which the system's clock has been stepped since the last call, if it has.
    pub fn jump(&mut self) -> Option<f64> {
        if self.is_replay() {
            return None;
        }
        let (before, now, after) = (self.started.elapsed(), Time::now(), self.started.elapsed());
        // A process that was paused between the readings has seen no step.
        if (after - before).as_secs_f64() > JUMP_SECONDS / 2.0 {
            return None;
        }
        let origin = now.seconds() - after.as_secs_f64();
        let step = origin - self.origin.seconds();
        (step.abs() >= JUMP_SECONDS).then(|| self.origin = Time::from_seconds(origin)).map(|()| step)
    }
}

/// Whether this much signal has come since `started` faster than any sensor could have heard it.
///
/// An accelerometer keeps time by an oscillator of its own, which may be several percent fast.
pub fn outruns_the_day(seconds: f64, started: Instant) -> bool {
    seconds > 1.2 * started.elapsed().as_secs_f64() + 10.0
}

/// A Pi has no clock of its own. Until the network is up, it counts on from 1970 or from its last shutdown.
fn is_unset(time: Time, timesync: &Path) -> bool {
    time.seconds() < EARLIEST_SECONDS || timesync.is_dir() && !timesync.join("synchronized").exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_is_dated_by_its_length_and_a_live_signal_by_the_clock() {
        let far = Moment { position: 1e6, heard: 1e6 };
        let replay = Clock::start(Kind::Pipe, Some(Time::from_seconds(5.0)));
        assert_eq!(replay.at(far), (Time::from_seconds(1e6 + 5.0), false));
        assert!(Clock::start(Kind::Pipe, None).at(far).0.seconds() > Time::now().seconds() + 9e5);
        assert!(Clock::start(Kind::Device, None).at(far).0 <= Time::now());
    }

    #[test]
    fn the_backlog_after_a_stall_is_not_dated_ahead() {
        let started = Instant::now() - std::time::Duration::from_secs(25);
        let pipe = Clock { kind: Kind::Pipe, origin: Time::from_seconds(Time::now().seconds() - 25.0), started };
        assert!(pipe.at(Moment { position: 50.0, heard: 25.0 }).0 <= Time::now());
    }

    #[test]
    fn a_step_of_the_clock_is_told_once() {
        let mut clock = Clock::start(Kind::Device, None);
        clock.origin = Time::from_seconds(clock.origin.seconds() - 3_600.0);
        assert_eq!([clock.jump().map(|step| (step / 60.0).round()), clock.jump()], [Some(60.0), None]);
    }

    #[test]
    fn the_clock_is_unset_in_1970_and_until_timesyncd_has_set_it() {
        let (folder, today) = (tempfile::tempdir().unwrap(), "2027-03-01".parse().unwrap());
        let absent = folder.path().join("absent");
        assert!(is_unset(Time::from_seconds(60.0), &absent) && !is_unset(today, &absent));
        assert!(is_unset(today, folder.path()));
        std::fs::write(folder.path().join("synchronized"), "").unwrap();
        assert!(!is_unset(today, folder.path()));
    }
}
