//! What a program that watches a live sensor needs of its plan, beside a session.

use std::time::Duration;

use crate::error::Error;
use crate::plan::Plan;
use crate::screening::{Mains, Meter};
use crate::status::Status;

/// The shortest wait that counts as a stall, since pipes and drivers deliver in bursts.
const SHORTEST_STALL: Duration = Duration::from_secs(5);

impl Plan {
    /// How long a live source may deliver nothing before it is [`Status::Stalled`]: two windows, and at least 5 s.
    pub fn stall_timeout(&self) -> Duration {
        let window = self.window().zip(self.rate());
        let seconds = window.map_or(0.0, |(window, rate)| window as f64 / f64::from(rate.max(1)));
        Duration::try_from_secs_f64(2.0 * seconds).unwrap_or(Duration::MAX).max(SHORTEST_STALL)
    }

    /// The status of a live source that has delivered nothing for `waited`.
    pub fn check_arrival(&self, waited: Duration) -> Status {
        if waited >= self.stall_timeout() { Status::Stalled } else { Status::Ok }
    }
}

impl Meter {
    /// A meter for the windows of `plan`. Without `mains`, each window takes the one whose hum is stronger.
    pub fn new(plan: &Plan, mains: Option<Mains>) -> Result<Self, Error> {
        let (rate, window) = plan.rate().zip(plan.window()).ok_or(Error::NoFrontEnd)?;
        Ok(Self::for_signal(plan.isa(), rate as f32, window, plan.channels(), mains))
    }
}
