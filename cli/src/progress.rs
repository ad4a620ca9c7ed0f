//! The progress bar, which shows only on a terminal and only for long work.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

const QUIET_FOR: Duration = Duration::from_millis(300);
const STEPS: u64 = 10_000;

/// The bar on the screen, which whoever prints has to lift first.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// One piece of work. Dropping it clears its bar.
pub struct Progress {
    started: Instant,
}

impl Progress {
    pub fn start() -> Self {
        Self { started: Instant::now() }
    }

    /// Shows that a `share` of the work is done, and what is under way.
    pub fn show(&self, share: f64, message: impl FnOnce() -> String) {
        if self.started.elapsed() < QUIET_FOR {
            return;
        }
        let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = shown.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {eta:>3} left  {wide_msg}");
            ProgressBar::new(STEPS).with_style(style.expect("the template is valid"))
        });
        if !bar.is_hidden() {
            bar.set_position((share * STEPS as f64) as u64);
            bar.set_message(message());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }
}

/// Runs `print` with the bar out of the way.
pub fn suspend<T>(print: impl FnOnce() -> T) -> T {
    let shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).clone();
    match shown {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
