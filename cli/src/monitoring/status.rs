//! `corehum status`.

use std::fmt::Write;

use anyhow::{Result, bail};
use corehum_monitor::{
    control::{Reply, Request},
    status::{AlarmStatus, SensorStatus, Snapshot},
};

use super::{events::then, service::ServiceArgs};
use crate::{output, table::Table, words::printable};

/// The alarms that are listed after they have ended.
const RECENT: usize = 5;

/// Show a running watch's verdict, sensors and alarms
#[derive(clap::Args)]
pub struct Args {
    /// Print all that /status.json has
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    service: ServiceArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Reply::Status(snapshot) = self.service.ask(&Request::Status)? else { bail!("the watch gave no status") };
        if self.json { output::print_json(&snapshot) } else { output::print(describe(&snapshot)?) }
    }
}

fn describe(Snapshot { verdict, station, sensors, alarms, recent, warnings, silences }: &Snapshot) -> Result<String> {
    let name = printable(station.name.as_deref().unwrap_or("The machine"));
    let replay = if station.replay { ", in a replay" } else { "" };
    let mut text = format!("{name}: {} at {}{replay}\n\n", verdict.name().to_uppercase(), station.time);

    let mut table = Table::new(3);
    table.row(["sensor", "verdict", "now", "score", "level, dB", "windows", "gaps"]);
    sensors.iter().for_each(|sensor| _ = table.row(row(sensor)));
    write!(text, "{table}")?;

    let mut lines: Vec<_> = alarms.iter().chain(recent.iter().take(RECENT)).flat_map(describe_alarm).collect();
    for status in warnings {
        let (whose, observed) = (on(&status.sensor), then(&status.warning.observed));
        lines.extend([String::new(), format!("Warning{whose} since {}: a slow drift{observed}", status.raised)]);
    }
    for status in silences {
        let (whose, note) = (on(&status.sensor), then(&status.silence.note));
        lines.extend([String::new(), format!("Silenced{whose} until {}{note}", status.silence.until)]);
    }
    lines.iter().try_for_each(|line| writeln!(text, "{}", printable(line)))?;
    Ok(text)
}

fn row(sensor: &SensorStatus) -> [String; 7] {
    [
        sensor.name.clone().unwrap_or("-".into()),
        sensor.verdict.name().into(),
        sensor.label.clone().or(sensor.status.clone()).unwrap_or("starting".into()),
        sensor.score.map_or("-".into(), |score| format!("{score:.2}")),
        sensor.indicators.map_or("-".into(), |indicators| format!("{:.1}", indicators.level_db)),
        sensor.windows.to_string(),
        sensor.gaps.to_string(),
    ]
}

fn describe_alarm(status: &AlarmStatus) -> Vec<String> {
    let AlarmStatus { alarm, sensor, title, state, raised, acknowledged, marked_normal, note, ended, .. } = status;
    let heading = format!("Alarm {}{} ({}): {title}", alarm.id, on(sensor), state.name());
    let times = [
        ("raised", &Some(*raised)),
        ("acknowledged", acknowledged),
        ("marked normal", marked_normal),
        ("ended", ended),
    ];
    let times = times.into_iter().filter_map(|(what, time)| Some(format!("{what} {}", time.as_ref()?)));
    let details = alarm.observed.iter().cloned().chain(times).chain(note.iter().map(|note| format!("note: {note}")));
    [String::new(), heading].into_iter().chain(details.map(|detail| format!("  {detail}"))).collect()
}

fn on(sensor: &Option<String>) -> String {
    sensor.as_ref().map(|name| format!(" on {name}")).unwrap_or_default()
}
