//! Names and numbers as people read them.

use std::fmt::Display;

use corehum_engine::screening::{Finding, Symptom};

/// Escapes control characters, so that a label or a file's name cannot drive the terminal.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for letter in text.to_string().chars() {
        if letter.is_control() { shown.extend(letter.escape_debug()) } else { shown.push(letter) }
    }
    shown
}

/// `1 window`, `2 windows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number of bytes in the unit that suits it.
pub fn size(bytes: usize) -> String {
    match bytes {
        0..1_024 => format!("{bytes} B"),
        1_024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1_024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// A share as a percentage, or a dash if there was nothing to take a share of.
pub fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".into(), |share| format!("{:.1}%", 100.0 * share))
}

/// `+12 dB at 630-880 Hz`, or what has moved in a hum.
pub fn moved(finding: &Finding) -> String {
    match finding.symptom {
        Symptom::Spectrum => format!("{:+.0} dB at {:.0}-{:.0} Hz", finding.change_db, finding.low_hz, finding.high_hz),
        _ => finding.to_string(),
    }
}
