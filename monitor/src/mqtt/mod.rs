//! Publishing what the journal owes an MQTT broker, from a thread of its own.

mod client;
mod connection;
mod options;
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod resolver;
mod status;
mod tls;

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use connection::Connection;
pub use options::Broker;
pub use status::Parting;
use tokio::sync::{oneshot, watch};

use crate::journal::Follower;
use crate::notices::Notices;
use crate::{Record, Result};

/// How long a stopping monitor waits for the broker.
const PARTING: Duration = Duration::from_secs(3);

/// The watch's end of the thread. No call but [`close`](Self::close) waits for the network.
pub struct Publisher {
    broker: Broker,
    news: watch::Sender<News>,
    /// Closes when the thread has said goodbye or given up.
    done: Receiver<()>,
    /// Dropping it ends the thread wherever it is.
    _leash: oneshot::Sender<()>,
}

/// What the thread must know beside the journal.
#[derive(Clone, Default)]
struct News {
    fingerprint: String,
    /// Only the latest is worth sending.
    heartbeat: Option<String>,
    parting: Option<Parting>,
}

impl Publisher {
    pub fn start(broker: Broker, fingerprint: String, journal: Follower, notices: Notices) -> Result<Self> {
        #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
        resolver::use_built_in_services();
        let ((news, heard), (leash, dropped), (running, done)) =
            (watch::channel(News { fingerprint, ..News::default() }), oneshot::channel(), channel());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let connection = Connection::new(broker.clone(), journal, heard, notices);
        std::thread::Builder::new().name("mqtt".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    () = connection.keep_up() => {}
                    _ = dropped => {}
                }
            });
            drop(running);
        })?;
        Ok(Self { broker, news, done, _leash: leash })
    }

    pub fn broker(&self) -> &Broker {
        &self.broker
    }

    /// Has the thread look at the journal again.
    pub fn wake(&self) {
        self.news.send_modify(|_| {});
    }

    pub fn set_fingerprint(&self, fingerprint: &str) {
        self.news.send_modify(|news| news.fingerprint = fingerprint.into());
    }

    pub fn heartbeat(&self, record: &Record) {
        self.news.send_modify(|news| news.heartbeat = Some(record.to_json()));
    }

    /// Sends what is left if the broker takes it soon.
    pub fn close(self, parting: Parting) {
        self.news.send_modify(|news| news.parting = Some(parting));
        let _ = self.done.recv_timeout(PARTING);
    }
}
