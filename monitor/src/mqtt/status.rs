//! The retained message that says how a monitor is.

use serde_json::{Value, json};

use crate::record::{Event, Record, StopReason};

/// What the broker says for a monitor that has gone without a word.
pub const LAST_WILL: &str = r#"{"online":false,"expected":false}"#;

/// Why a monitor leaves its broker.
#[derive(Clone, Copy)]
pub struct Parting {
    pub reason: StopReason,
    /// If it is not, someone should go and see why.
    pub expected: bool,
}

/// `active` are the journal's records of the active alarms and warnings.
pub fn online(fingerprint: &str, active: &[Record]) -> Value {
    let (mut conditions, mut alarms, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for record in active {
        match &record.event {
            Event::Alarm(alarm) => {
                conditions.push(&alarm.condition);
                alarms.push(alarm.resumed(record.time));
            }
            Event::Warning(warning) => {
                warnings.push(json!({ "id": warning.id, "raised": record.time, "observed": warning.observed }));
            }
            _ => {}
        }
    }
    json!({ "online": true, "fingerprint": fingerprint, "active": conditions, "alarms": alarms, "warnings": warnings })
}

/// The status after a stop, from the last one before it.
pub fn stopped(mut status: Value, Parting { reason, expected }: Parting) -> Value {
    (status["online"], status["expected"], status["reason"]) = (json!(false), json!(expected), json!(reason));
    status
}
