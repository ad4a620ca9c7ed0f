//! A snapshot as Modbus registers. SCADA systems are set up by the map in `docs/integration.md`, so no register moves.

use crate::status::{AlarmState, AlarmStatus, SensorStatus, Snapshot, Verdict};

/// The machine has the first block, and each sensor one of those that follow.
const BLOCK: usize = 100;
const MAP_VERSION: i16 = 1;
/// A figure that is not known.
const NONE: i16 = i16::MIN;
/// The statuses that have a number, from 1.
const STATUSES: [&str; 9] =
    ["ok", "masked", "unfamiliar", "silent", "stuck", "clipped", "non-finite", "stalled", "garbled"];

pub fn of(snapshot: &Snapshot) -> Vec<i16> {
    let sensors = || snapshot.sensors.iter();
    let silence = sensors().map(|sensor| snapshot.silence_of(sensor)).fold(0.0, f64::max);
    let raised = sensors().map(|sensor| sensor.alarms_raised).sum();
    let alarms = Vec::from_iter(&snapshot.alarms);
    let mut registers = state(snapshot.verdict, &alarms, snapshot.warnings.len(), silence, raised).to_vec();
    registers.extend([counter(snapshot.station.uptime_seconds), sensors().len() as i16, MAP_VERSION]);
    registers.push(snapshot.station.replay.into());
    registers.resize(BLOCK, 0);
    for sensor in sensors() {
        let (alarms, warnings) = (Vec::from_iter(snapshot.alarms_of(sensor)), snapshot.warnings_of(sensor));
        registers.extend(state(sensor.verdict, &alarms, warnings, snapshot.silence_of(sensor), sensor.alarms_raised));
        registers.extend(readings(sensor));
        registers.resize(registers.len().next_multiple_of(BLOCK), 0);
    }
    registers
}

/// What every block starts with.
fn state(verdict: Verdict, alarms: &[&AlarmStatus], warnings: usize, silence_seconds: f64, raised: u64) -> [i16; 8] {
    let count =
        |is_meant: &dyn Fn(&AlarmStatus) -> bool| alarms.iter().filter(|status| is_meant(status)).count() as i16;
    [
        verdict as i16,
        alarms.len() as i16,
        count(&|status| status.state == AlarmState::New),
        count(&|status| Verdict::from(&status.alarm.condition) == Verdict::Fault),
        count(&|status| Verdict::from(&status.alarm.condition) == Verdict::Sensor),
        warnings as i16,
        (silence_seconds / 60.0).ceil() as i16,
        counter(raised),
    ]
}

fn readings(sensor: &SensorStatus) -> [i16; 10] {
    let status = STATUSES.iter().position(|&name| sensor.status.as_deref() == Some(name));
    [
        counter(sensor.windows),
        status.map_or(0, |index| index as i16 + 1),
        sensor.label_number.unwrap_or(0) as i16,
        scaled(sensor.score, 100.0),
        scaled(sensor.background, 100.0),
        scaled(sensor.novelty, 100.0),
        scaled(sensor.indicators.map(|all| all.level_db), 10.0),
        scaled(sensor.indicators.map(|all| all.twice_mains_share), 1_000.0),
        scaled(sensor.indicators.map(|all| all.odd_even_ratio), 1_000.0),
        scaled(sensor.indicators.map(|all| all.peak_hz), 1.0),
    ]
}

/// It starts again from 0 after 32,767, so it reads the same as a signed or an unsigned number.
fn counter(count: u64) -> i16 {
    (count % (1 << 15)) as i16
}

/// A figure that is out of range stays at the range's end.
fn scaled(figure: Option<f32>, factor: f32) -> i16 {
    figure.filter(|figure| !figure.is_nan()).map_or(NONE, |figure| ((figure * factor).round() as i16).max(NONE + 1))
}

#[cfg(test)]
mod tests {
    use corehum_engine::Status;

    use super::*;

    #[test]
    fn a_figure_never_wraps_round_or_looks_unknown() {
        let figures = [Some(1.234), Some(1e9), Some(f32::NEG_INFINITY), Some(f32::NAN), None];
        assert_eq!(figures.map(|figure| scaled(figure, 100.0)), [123, 32_767, -32_767, -32_768, -32_768]);
        assert_eq!([32_767, 32_768].map(counter), [32_767, 0]);
    }

    #[test]
    fn every_status_that_a_watch_can_have_has_a_number() {
        let mut possible = Status::ALL.iter().filter(|&&status| status != Status::Uncalibrated);
        assert!(possible.all(|status| STATUSES.contains(&status.name())));
    }
}
