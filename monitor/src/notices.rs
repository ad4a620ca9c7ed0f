//! How other threads tell the operator something. The watch turns each message into a `notice` event.

use std::fmt::Display;
use std::sync::mpsc::{Receiver, Sender, channel};

#[derive(Clone)]
pub struct Notices {
    sender: Sender<String>,
    /// Whether the last outcome was a failure.
    is_failing: bool,
}

impl Notices {
    pub fn new() -> (Self, Receiver<String>) {
        let (sender, receiver) = channel();
        (Self { sender, is_failing: false }, receiver)
    }

    pub fn tell(&self, message: String) {
        let _ = self.sender.send(message);
    }

    /// Tells when writing `what` starts to fail and when it works again, but not of each try.
    pub fn outcome(&mut self, what: &str, failure: Option<impl Display>) {
        match (std::mem::replace(&mut self.is_failing, failure.is_some()), failure) {
            (false, Some(error)) => self.tell(format!("{what} waits in memory: {error}")),
            (true, None) => self.tell(format!("{what} is being written again")),
            _ => {}
        }
    }
}
