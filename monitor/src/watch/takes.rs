//! The sound behind a baseline's latest alarms, in case somebody marks one as normal. It never leaves the memory.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::alarms::{LASTING_LABEL, Observation};
use crate::record::{Alarm, Condition, Event};

/// The windows that are held for an alarm. Up to half of them led up to it.
const WINDOWS: usize = 20;
/// The alarms that they are held for. Those that have cleared go first.
const ALARMS: usize = 4;

#[derive(Default)]
pub struct Takes {
    /// The latest windows, of which only those that could raise an alarm are held.
    latest: VecDeque<Option<Held>>,
    /// Oldest first.
    takes: VecDeque<Take>,
}

#[derive(Clone)]
struct Held {
    samples: Rc<[f32]>,
    is_abnormal: bool,
}

struct Take {
    id: String,
    /// Whether the alarm is about the machine's own sound, rather than a lasting change in the rest.
    is_abnormal: bool,
    /// It takes no more windows once its alarm has cleared, or another has been raised.
    is_open: bool,
    has_cleared: bool,
    windows: Vec<Rc<[f32]>>,
}

impl Takes {
    /// Takes in a window, and the `events` that it has brought about.
    pub fn add(&mut self, samples: &[f32], seen: &Observation<'_>, events: &[Event]) {
        let is_abnormal = seen.score.is_some_and(|score| score > 1.0);
        let differs = seen.score.is_some() && seen.background.as_ref().is_some_and(|(score, _)| *score > 1.0);
        let held = (is_abnormal || differs).then(|| Held { samples: samples.into(), is_abnormal });
        for event in events {
            match event {
                Event::Alarm(alarm) => self.raise(alarm),
                _ => event.ends().into_iter().for_each(|id| self.close(id)),
            }
        }
        self.takes.iter_mut().for_each(|take| take.extend(&held));
        self.latest.push_back(held);
        self.latest.drain(..self.latest.len().saturating_sub(WINDOWS / 2 - 1));
    }

    /// Gathers windows from now on for an alarm that is still active, unless it has some.
    pub fn resume(&mut self, alarm: &Alarm) {
        if let Condition::Fault { label } = &alarm.condition
            && self.takes.iter().all(|take| take.id != alarm.id)
        {
            let (id, is_abnormal) = (alarm.id.clone(), label != LASTING_LABEL);
            if self.takes.len() == ALARMS {
                self.takes.remove(self.takes.iter().position(|take| take.has_cleared).unwrap_or(0));
            }
            self.takes.push_back(Take { id, is_abnormal, is_open: true, has_cleared: false, windows: Vec::new() });
        }
    }

    /// The windows that are held for the alarm `id`.
    pub fn of(&self, id: &str) -> Vec<&[f32]> {
        self.takes.iter().filter(|take| take.id == id).flat_map(|take| &take.windows).map(AsRef::as_ref).collect()
    }

    /// Notes that the alarm `id` has ended.
    pub fn close(&mut self, id: &str) {
        let own = self.takes.iter_mut().filter(|take| take.id == id);
        own.for_each(|take| (take.is_open, take.has_cleared) = (false, true));
    }

    fn raise(&mut self, alarm: &Alarm) {
        if matches!(alarm.condition, Condition::Fault { .. }) {
            self.takes.iter_mut().for_each(|take| take.is_open = false);
            self.resume(alarm);
            self.latest.iter().for_each(|held| self.takes.iter_mut().for_each(|take| take.extend(held)));
        }
    }
}

impl Take {
    fn extend(&mut self, held: &Option<Held>) {
        let has_room = self.is_open && self.windows.len() < WINDOWS;
        let own = held.as_ref().filter(|held| has_room && held.is_abnormal == self.is_abnormal);
        self.windows.extend(own.map(|held| Rc::clone(&held.samples)));
    }
}
