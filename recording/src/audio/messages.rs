//! What every audio format tells the user.

/// The note for a recording that stops before its header says it does.
pub(super) fn cut_short(read: u64, promised: Option<u64>, rate: f64) -> String {
    let held = read as f64 / rate;
    match promised {
        Some(promised) => {
            format!("the file was cut short: it holds {held:.2} s of the {:.2} s in its header", promised as f64 / rate)
        }
        None => format!("the file was cut short or never closed; read the {held:.2} s that it holds"),
    }
}
