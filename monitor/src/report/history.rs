//! What a log's records add up to. Times are seconds since 1970.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde::Serialize;

use super::episodes::{AlarmEntry, Ending, Episode};
use super::sensor::SensorHistory;
use crate::record::{Action, Alarm, Clear, Condition, Event, Heartbeat, Record, Resume, Run, Silence, Warning};
use crate::status::Verdict;

/// The starts, stops, gaps, notices and commands that a page lists. The newest stay.
const MOST_REMARKS: usize = 5_000;
/// The alarms that keep their spectrum. The newest do.
const MOST_SPECTRA: usize = 500;

#[derive(Default, Serialize)]
pub struct History {
    /// Records in the whole log.
    #[serde(skip)]
    pub records: usize,
    /// The first and the last moment of those in the chosen period.
    pub period: Option<[f64; 2]>,
    /// At the period's end.
    verdict: Verdict,
    /// Whether the period ends with the monitor's stop.
    has_stopped: bool,
    /// The latest run, up to the period's end.
    run: Option<Run>,
    healthy: BTreeSet<String>,
    sensors: Vec<SensorHistory>,
    pub alarms: Vec<AlarmEntry>,
    episodes: Vec<Episode>,
    warnings: Vec<Stretch<Warning>>,
    silences: Vec<Stretch<Silence>>,
    remarks: VecDeque<(f64, String)>,
    unread_lines: usize,
    /// The alarms that have not ended, by id.
    #[serde(skip)]
    open: HashMap<String, usize>,
    /// The faults' alarms since their sensor's last spectrum.
    #[serde(skip)]
    without_spectrum: Vec<usize>,
    #[serde(skip)]
    latest: f64,
    /// When the latest run started.
    #[serde(skip)]
    started: f64,
    /// The time of the last record that was wanted. Replays may have left later ones.
    #[serde(skip)]
    end: f64,
}

/// A warning or a silence.
#[derive(Serialize)]
struct Stretch<T> {
    #[serde(flatten)]
    what: T,
    sensor: Option<String>,
    began: f64,
    /// `None` if it outlasts the period.
    ended: Option<f64>,
}

impl History {
    /// Takes the next record. One that is not `wanted` still counts for what reaches into the period.
    pub fn add(&mut self, wanted: bool, Record { event, sensor, time, clock_unset, replay, .. }: Record) {
        let (time, is_stop) = (time.seconds(), matches!(event, Event::Stop { .. }));
        let (mut began, whose) = (time, sensor.as_ref().map(|name| format!("{name}: ")).unwrap_or_default());
        let remark = match event {
            Event::Start(run) => {
                self.end_all(Ending::Stopped);
                self.started = time;
                Some(self.adopt(if replay { "Started a replay" } else { "Started" }, run, wanted))
            }
            Event::Reload(run) => Some(self.adopt("Reloaded,", run, wanted)),
            Event::Continue(run) => return drop(self.adopt("", run, wanted)),
            Event::Alarm(alarm) => {
                self.raise(alarm, sensor, time, clock_unset);
                None
            }
            Event::Resume(resume) => Some(self.resume(resume, time, clock_unset)),
            Event::Clear(clear) => self.clear(wanted, &sensor, &clear, time),
            Event::Acknowledge(action) => Some(self.act("Acknowledged", action, time)),
            Event::MarkNormal(action) => Some(self.act("Marked as normal", action, time)),
            Event::Warning(what) => {
                self.warnings.push(Stretch { what, sensor, began, ended: None });
                None
            }
            Event::WarningEnd { id, .. } => {
                self.warnings.iter_mut().filter(|it| it.what.id == id).for_each(|it| it.ended = Some(time));
                None
            }
            Event::Silence(what) => {
                let remark = format!("Silenced until {}{}", what.until, after_colon(&what.note));
                self.silences.push(Stretch { ended: Some(what.until.seconds()), what, sensor, began });
                Some(remark)
            }
            Event::SilenceEnd { id, expired } => {
                let own = self.silences.iter_mut().filter(|it| it.what.id == id);
                own.for_each(|it| it.ended = it.ended.map(|until| until.min(time)));
                Some(if expired { "The silence expired" } else { "The silence was ended" }.into())
            }
            Event::Heartbeat(heartbeat) => {
                began = (time - heartbeat.seconds).max(0.0).min(time);
                self.beat(wanted, sensor, [began, time], heartbeat);
                None
            }
            Event::Gap { message } => Some(format!("Gap: {message}")),
            Event::Notice { message } => Some(message),
            Event::Stop { error, .. } => {
                self.latest = time;
                self.end_all(Ending::Stopped);
                Some(format!("Stopped{}", after_colon(&error)))
            }
        };
        (self.records, self.latest) = (self.records + 1, time);
        if wanted {
            self.period = Some(self.period.map_or([began, time], |[first, last]| [first.min(began), last.max(time)]));
            self.has_stopped = is_stop;
            self.remarks.extend(remark.map(|remark| (time, whose + &remark)));
            self.remarks.drain(..self.remarks.len().saturating_sub(MOST_REMARKS));
            self.end = time;
        }
    }

    pub fn finish(&mut self, since: f64, unread_lines: usize) {
        // The first heartbeat may reach back before the chosen period.
        self.period = self.period.map(|[first, last]| [first.max(since), last]);
        self.end_all(Ending::Active);
        let ([first, last], end) = (self.period.unwrap_or_default(), self.end);
        self.alarms.retain(|entry| entry.raised <= last && entry.ended.max(entry.raised) >= first);
        // A Pi's clock jumps when it finds the network.
        self.alarms.sort_by(|a, b| a.raised.total_cmp(&b.raised));
        self.alarms.iter_mut().for_each(|entry| entry.is_active = entry.is_active_at(end));
        self.alarms.iter_mut().rev().skip(MOST_SPECTRA).for_each(|entry| entry.spectra.clear());
        self.episodes = Episode::all(&self.alarms);
        self.warnings.retain_mut(|warning| warning.cut_to([first, last]));
        self.silences.retain_mut(|silence| silence.cut_to([first, last]));
        self.unread_lines = unread_lines;

        let named = self.run.iter().flat_map(|run| &run.sensors).map(|sensor| Some(sensor.name.clone()));
        let mut current: Vec<_> = named.collect();
        current.resize(current.len().max(1), None);
        current.iter().for_each(|name| _ = SensorHistory::find(&mut self.sensors, name));
        self.sensors.sort_by_key(|sensor| current.iter().position(|name| *name == sensor.name).unwrap_or(usize::MAX));
        for sensor in &mut self.sensors {
            let own = self.alarms.iter().filter(|entry| entry.is_active && entry.sensor == sensor.name);
            let has_warning = self.warnings.iter().any(|it| it.ended.is_none() && it.sensor == sensor.name);
            let covers = |it: &Stretch<_>| it.ended.is_none() && (it.sensor.is_none() || it.sensor == sensor.name);
            let is_silenced = self.silences.iter().any(covers);
            sensor.verdict = sensor.verdict.with(
                own.map(|entry| &entry.alarm.condition).chain(&sensor.unlisted),
                has_warning,
                is_silenced,
            );
            sensor.trends.finish();
        }
        self.verdict = self.sensors.iter().take(current.len()).map(|sensor| sensor.verdict).max().unwrap_or_default();
    }

    /// Returns a remark on it.
    fn adopt(&mut self, verb: &str, run: Run, wanted: bool) -> String {
        let remark = format!("{verb} on {} with {}", run.input, run.plan);
        self.healthy.extend(run.healthy.iter().cloned());
        if wanted || self.period.is_none() {
            self.run = Some(run);
        }
        remark
    }

    fn raise(&mut self, alarm: Box<Alarm>, sensor: Option<String>, time: f64, clock_unset: bool) {
        self.open.insert(alarm.id.clone(), self.alarms.len());
        self.without_spectrum.extend(matches!(alarm.condition, Condition::Fault { .. }).then_some(self.alarms.len()));
        self.without_spectrum.drain(..self.without_spectrum.len().saturating_sub(MOST_SPECTRA));
        self.alarms.push(AlarmEntry::new(alarm, sensor, time, clock_unset));
    }

    fn resume(&mut self, resume: Resume, time: f64, clock_unset: bool) -> String {
        let remark = format!("Still active: {}, since {}", resume.condition, resume.raised);
        let Some(index) = self.alarms.iter().rposition(|entry| entry.alarm.id == resume.id) else { return remark };
        let entry = &mut self.alarms[index];
        // A run that ended before its clock was set is taken to have ended just now.
        if entry.clock_unset && !clock_unset {
            entry.raised = time - (entry.ended - entry.raised);
        }
        self.open.insert(resume.id, index);
        remark
    }

    fn clear(&mut self, wanted: bool, sensor: &Option<String>, clear: &Clear, time: f64) -> Option<String> {
        let Some(index) = self.open.remove(&clear.id) else {
            if wanted {
                SensorHistory::find(&mut self.sensors, sensor).unlisted.retain(|other| *other != clear.condition);
            }
            return Some(format!("Cleared: {}, raised before the log begins", clear.condition));
        };
        (self.alarms[index].ended, self.alarms[index].ending) = (time, clear.reason.into());
        None
    }

    fn act(&mut self, verb: &str, Action { id, note }: Action, time: f64) -> String {
        let words = format!("{verb}{}", after_colon(&note));
        let entry = self.alarms.iter_mut().rfind(|entry| entry.alarm.id == id);
        entry.into_iter().for_each(|entry| entry.actions.push((time, words.clone())));
        format!("{words} (alarm {id})")
    }

    fn beat(&mut self, wanted: bool, sensor: Option<String>, span: [f64; 2], heartbeat: Heartbeat) {
        let has_spectrum = !heartbeat.spectra.is_empty();
        let own = self.without_spectrum.extract_if(.., |index| has_spectrum && self.alarms[*index].sensor == sensor);
        for index in Vec::from_iter(own) {
            self.alarms[index].spectra.clone_from(&heartbeat.spectra);
        }
        // A replay leaves its warnings to no later run, so none logs their end.
        for it in self.warnings.iter_mut().filter(|it| it.ended.is_none() && it.began < self.started) {
            let has_gone =
                it.sensor == sensor && heartbeat.score.is_some_and(|score| f64::from(score) < it.what.ends_below);
            it.ended = has_gone.then_some(span[1]);
        }
        if wanted {
            let open = || self.open.values().map(|&index| &self.alarms[index]).filter(|entry| entry.sensor == sensor);
            let is_unlisted = |active: &&Condition| open().all(|entry| entry.alarm.condition != **active);
            let history = SensorHistory::find(&mut self.sensors, &sensor);
            history.unlisted = heartbeat.active.iter().filter(is_unlisted).cloned().collect();
            history.add(span, heartbeat, &self.healthy);
        }
    }

    /// Ends the open alarms at the last sign of life.
    fn end_all(&mut self, ending: Ending) {
        for (_, index) in self.open.drain() {
            (self.alarms[index].ended, self.alarms[index].ending) = (self.latest, ending);
        }
    }
}

impl<T> Stretch<T> {
    /// Forgets an end that comes after the period, and returns whether any of it is in that.
    fn cut_to(&mut self, [first, last]: [f64; 2]) -> bool {
        self.ended.take_if(|ended| *ended > last);
        self.began <= last && self.ended.is_none_or(|ended| ended >= first)
    }
}

fn after_colon(words: &Option<String>) -> String {
    words.as_ref().map(|words| format!(": {words}")).unwrap_or_default()
}
