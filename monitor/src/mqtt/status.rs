//! The retained message that says how a monitor is.

use serde_json::{Value, json};

use crate::record::{Event, Record, StopReason, Warning};

/// What the broker says for a monitor that has gone without a word.
pub const LAST_WILL: &str = r#"{"online":false,"expected":false}"#;

/// Why a monitor leaves its broker.
#[derive(Clone, Copy)]
pub struct Parting {
    pub reason: StopReason,
    /// If it is not, someone should go and see why.
    pub expected: bool,
}

/// `active` are the journal's records of the active alarms, warnings and silences.
pub fn online(fingerprint: &str, active: &[Record]) -> Value {
    let (mut conditions, mut alarms, mut warnings, mut silences) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for record in active {
        let with_sensor = |mut entry: Value| {
            record.sensor.iter().for_each(|sensor| entry["sensor"] = json!(sensor));
            entry
        };
        match &record.event {
            Event::Alarm(alarm) => {
                conditions.push(with_sensor(json!(alarm.condition)));
                alarms.push(with_sensor(json!(alarm.resumed(record.time))));
            }
            Event::Acknowledge(action) => {
                let own = alarms.iter_mut().filter(|alarm| alarm["id"] == action.id);
                own.for_each(|alarm| alarm["acknowledged"] = json!(record.time));
            }
            Event::Warning(Warning { id, observed, .. }) => {
                warnings.push(with_sensor(json!({ "id": id, "raised": record.time, "observed": observed })));
            }
            Event::Silence(silence) => silences.push(with_sensor(json!(silence))),
            _ => {}
        }
    }
    json!({
        "online": true, "fingerprint": fingerprint,
        "active": conditions, "alarms": alarms, "warnings": warnings, "silences": silences,
    })
}

/// The status after a stop, from the last one before it.
pub fn stopped(mut status: Value, Parting { reason, expected }: Parting) -> Value {
    (status["online"], status["expected"], status["reason"]) = (json!(false), json!(expected), json!(reason));
    status
}
