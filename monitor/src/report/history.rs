//! What a log's records add up to. Times are seconds since 1970.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde::Serialize;

use super::trends::Trends;
use crate::record::{Alarm, ClearReason, Event, Record, Run};

/// The starts, stops, gaps and notices that a page lists. The newest stay.
const MOST_REMARKS: usize = 5_000;

#[derive(Default, Serialize)]
pub struct History {
    /// Records in the whole log.
    #[serde(skip)]
    pub records: usize,
    /// The first and the last moment of those in the chosen period.
    pub period: Option<[f64; 2]>,
    /// The latest run, up to the period's end.
    run: Option<Run>,
    healthy: BTreeSet<String>,
    trends: Trends,
    pub alarms: Vec<AlarmEntry>,
    warnings: Vec<(f64, String)>,
    remarks: VecDeque<(f64, String)>,
    unread_lines: usize,
    /// The alarms that have not ended, by id.
    #[serde(skip)]
    open: HashMap<String, usize>,
    #[serde(skip)]
    latest: f64,
}

#[derive(Serialize)]
pub struct AlarmEntry {
    #[serde(flatten)]
    pub alarm: Box<Alarm>,
    raised: f64,
    /// Whether `raised` is by a clock that was never set.
    clock_unset: bool,
    ended: f64,
    ending: Ending,
    pub image: Option<String>,
    /// Whether its picture exists, but the page had no room.
    pub left_out: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Cleared,
    /// Another plan took over, and did not find the condition.
    PlanChanged,
    /// The monitor stopped or died first.
    Stopped,
    /// The log ends first.
    Active,
}

impl History {
    /// Takes the next record. One that is not `wanted` still counts for the alarms that reach into the period.
    pub fn add(&mut self, wanted: bool, record: Record) {
        let time = record.time.seconds();
        let mut began = time;
        let remark = match record.event {
            Event::Start(run) => {
                self.end_all(Ending::Stopped);
                let remark = format!("Started on {} with {}", run.input, run.plan);
                self.adopt(run, wanted);
                Some(remark)
            }
            Event::Reload(run) => {
                let remark = format!("Reloaded, on {} with {}", run.input, run.plan);
                self.adopt(run, wanted);
                Some(remark)
            }
            Event::Continue(run) => return self.adopt(run, wanted),
            Event::Alarm(alarm) => {
                self.open.insert(alarm.id.clone(), self.alarms.len());
                let (ending, image, clock_unset) = (Ending::Active, None, record.clock_unset);
                self.alarms.push(AlarmEntry {
                    alarm,
                    raised: time,
                    clock_unset,
                    ended: time,
                    ending,
                    image,
                    left_out: false,
                });
                None
            }
            Event::Resume(resume) => {
                let index = self.alarms.iter().rposition(|entry| entry.alarm.id == resume.id);
                // A run that ended before its clock was set is taken to have ended just now.
                if let Some(entry) =
                    index.map(|index| &mut self.alarms[index]).filter(|entry| entry.clock_unset && !record.clock_unset)
                {
                    entry.raised = time - (entry.ended - entry.raised);
                }
                self.open.extend(index.map(|index| (resume.id, index)));
                Some(format!("Still active: {}, since {}", resume.condition, resume.raised))
            }
            Event::Clear(clear) => match self.open.remove(&clear.id) {
                Some(index) => {
                    let entry = &mut self.alarms[index];
                    entry.ended = time;
                    entry.ending = match clear.reason {
                        Some(ClearReason::PlanChanged) => Ending::PlanChanged,
                        None => Ending::Cleared,
                    };
                    None
                }
                None => Some(format!("Cleared: {}, raised before the log begins", clear.condition)),
            },
            Event::Warning(warning) => {
                let observed = warning.observed.map(|observed| format!(": {observed}")).unwrap_or_default();
                self.warnings.extend(
                    wanted.then(|| (time, format!("A slow drift, at a score of {:.2}{observed}", warning.score))),
                );
                None
            }
            Event::WarningEnd { reason, .. } => {
                let words = if reason.is_some() { "The plan has changed" } else { "The drift has gone" };
                self.warnings.extend(wanted.then(|| (time, words.into())));
                None
            }
            Event::Heartbeat(heartbeat) => {
                if wanted {
                    began = (time - heartbeat.seconds).max(0.0).min(time);
                    self.trends.add([began, time], &heartbeat);
                }
                None
            }
            Event::Gap { message } => Some(format!("Gap: {message}")),
            Event::Notice { message } => Some(message),
            Event::Stop { error, .. } => {
                self.latest = time;
                self.end_all(Ending::Stopped);
                Some(error.map_or("Stopped".into(), |error| format!("Stopped: {error}")))
            }
        };
        (self.records, self.latest) = (self.records + 1, time);
        if wanted {
            self.period = Some(self.period.map_or([began, time], |[first, last]| [first.min(began), last.max(time)]));
            self.remarks.extend(remark.map(|remark| (time, remark)));
            self.remarks.drain(..self.remarks.len().saturating_sub(MOST_REMARKS));
        }
    }

    pub fn finish(&mut self, since: f64, unread_lines: usize) {
        // The first heartbeat may reach back before the chosen period.
        self.period = self.period.map(|[first, last]| [first.max(since), last]);
        self.end_all(Ending::Active);
        let [first, last] = self.period.unwrap_or_default();
        self.alarms.retain(|entry| entry.raised <= last && entry.ended.max(entry.raised) >= first);
        // A Pi's clock jumps when it finds the network.
        self.alarms.sort_by(|a, b| a.raised.total_cmp(&b.raised));
        self.trends.finish();
        self.unread_lines = unread_lines;
    }

    fn adopt(&mut self, run: Run, wanted: bool) {
        self.healthy.extend(run.healthy.iter().cloned());
        if wanted || self.period.is_none() {
            self.run = Some(run);
        }
    }

    /// Ends the open alarms at the last sign of life.
    fn end_all(&mut self, ending: Ending) {
        for (_, index) in self.open.drain() {
            (self.alarms[index].ended, self.alarms[index].ending) = (self.latest, ending);
        }
    }
}
