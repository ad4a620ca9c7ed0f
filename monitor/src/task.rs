//! A thread for work on a network.

use std::io;
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

/// The wait for a task that has been dropped. It ends at once, unless a disk hangs.
const PATIENCE: Duration = Duration::from_secs(1);

/// Runs one future until that ends or this is dropped.
pub struct Task {
    leash: Option<oneshot::Sender<()>>,
    /// Closes when the future has been dropped, and its ports with it.
    done: Receiver<()>,
}

impl Task {
    pub fn start(name: &str, future: impl Future + Send + 'static) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ((leash, dropped), (running, done)) = (oneshot::channel(), channel());
        thread::Builder::new().name(name.into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = future => {}
                    _ = dropped => {}
                }
            });
            drop(running);
        })?;
        Ok(Self { leash: Some(leash), done })
    }

    /// Gives it this long to end by itself.
    pub fn wait(&self, time: Duration) {
        let _ = self.done.recv_timeout(time);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.leash = None;
        self.wait(PATIENCE);
    }
}
