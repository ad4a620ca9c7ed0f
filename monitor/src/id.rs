//! The names of alarms, warnings and silences.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Time;

/// A Pi without a network starts at the same time of day after each power cut, so the time alone would repeat.
static RUN: LazyLock<String> =
    LazyLock::new(|| format!("{}-{:04x}", Time::now().to_string().replace(['-', ':', '.'], ""), fastrand::u16(..)));
static ISSUED: AtomicU64 = AtomicU64::new(0);

/// An id that nothing else has.
pub fn issue() -> String {
    format!("{}-{}", *RUN, ISSUED.fetch_add(1, Ordering::Relaxed) + 1)
}

/// Whether `typed` is `id`, or its last parts.
pub fn is_meant(id: &str, typed: &str) -> bool {
    id.strip_suffix(typed).is_some_and(|rest| rest.is_empty() || rest.ends_with('-'))
}
