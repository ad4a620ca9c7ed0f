//! Telling systemd that the diagnosing loop still turns. Outside a service it does nothing.

use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Watchdog {
    fed: Option<Instant>,
}

impl Watchdog {
    /// The first call also says that the service is ready.
    pub fn feed(&mut self) {
        if self.fed.is_some_and(|fed| fed.elapsed() < INTERVAL) {
            return;
        }
        #[cfg(unix)]
        {
            use sd_notify::NotifyState::{Ready, Watchdog};
            // If systemd does not hear this, it restarts the monitor, which is all that could be done about it.
            let _ = sd_notify::notify(if self.fed.is_some() { &[Watchdog] } else { &[Ready, Watchdog] });
        }
        self.fed = Some(Instant::now());
    }
}
