//! A watch's events in words.

use corehum_monitor::{
    Record,
    record::{Action, Alarm, Clear, ClearReason, Condition, Event, StopReason},
};

use crate::words::{counted, printable};

/// A line with the time, the position and the sensor, unless people need not hear of the event.
pub fn describe(Record { event, sensor, time, position, .. }: &Record) -> Option<String> {
    let sensor = sensor.as_ref().map(|name| format!("{name}  ")).unwrap_or_default();
    Some(printable(format_args!("{time}  {}  {sensor}{}", clock(*position), describe_event(event)?)))
}

pub fn clock(position: f64) -> String {
    let seconds = position as u64;
    format!("+{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
}

pub fn describe_active(active: &[Condition]) -> String {
    let names: Vec<_> = active.iter().map(Condition::to_string).collect();
    if names.is_empty() { "no active alarm".into() } else { format!("ALARM: {}", names.join(", ")) }
}

/// `, words`, if there are any.
pub fn then(words: &Option<String>) -> String {
    words.as_ref().map(|words| format!(", {words}")).unwrap_or_default()
}

fn describe_event(event: &Event) -> Option<String> {
    Some(match event {
        Event::Alarm(alarm) => describe_alarm(alarm),
        Event::Resume(resume) => {
            format!("ALARM  {}, still active since {}{}", resume.condition, resume.raised, then(&resume.observed))
        }
        Event::Clear(Clear { condition, seconds, reason, .. }) => match reason {
            None => format!("clear  {condition} after {seconds:.0} s"),
            Some(ClearReason::PlanChanged) => {
                format!("ended  {condition}, because the plan changed; it may still be there")
            }
            Some(ClearReason::MarkedNormal) => format!("ended  {condition}, because it was marked as normal"),
        },
        Event::Warning(warning) => {
            format!("warn   a slow drift, score {:.2}{}", warning.score, then(&warning.observed))
        }
        Event::WarningEnd { .. } => "ended  the warning of a slow drift".into(),
        Event::Acknowledge(Action { id, note }) => format!("acknowledged alarm {id}{}", then(note)),
        Event::MarkNormal(Action { id, note }) => format!("learnt alarm {id} as normal{}", then(note)),
        Event::Silence(silence) => format!("silenced until {}{}", silence.until, then(&silence.note)),
        Event::SilenceEnd { id, expired } => {
            format!("ended  the silence {id}{}", if *expired { ", which has expired" } else { "" })
        }
        Event::Reload(run) => format!("reload {}", run.plan),
        Event::Stop { windows, active, reason, .. } => {
            let why = if *reason == Some(StopReason::InputEnded) { "; the input ended" } else { "" };
            format!("stop   {}; {}{why}", counted(*windows as usize, "window"), describe_active(active))
        }
        _ => return None,
    })
}

fn describe_alarm(alarm: &Alarm) -> String {
    let mut parts = vec![format!("ALARM  {}", alarm.condition)];
    parts.extend(alarm.critical.then(|| "critical".to_owned()));
    parts.extend((alarm.condition == Condition::Sensor).then(|| alarm.status.clone()));
    let probability = || alarm.probability.map(|probability| format!("{:.0}%", 100.0 * probability));
    parts.extend(alarm.score.map(|score| format!("score {score:.2}")).or_else(probability));
    parts.extend(alarm.observed.clone());
    parts.join(", ")
}
