//! Publishing what the journal owes an MQTT broker, from a thread of its own.

mod client;
mod connection;
mod options;
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
mod resolver;
mod status;
mod tls;

use std::collections::BTreeMap;
use std::time::Duration;

use connection::Connection;
pub use options::Broker;
pub use status::Parting;
use tokio::sync::watch;

use crate::journal::Follower;
use crate::notices::Notices;
use crate::task::Task;
use crate::{Record, Result};

/// How long a stopping monitor waits for the broker.
const PARTING: Duration = Duration::from_secs(3);

/// The watch's end of the thread. No call but [`close`](Self::close) waits for the network.
pub struct Publisher {
    broker: Broker,
    news: watch::Sender<News>,
    task: Task,
}

/// What the thread must know beside the journal.
#[derive(Clone, Default)]
struct News {
    fingerprint: String,
    heartbeats: Heartbeats,
    parting: Option<Parting>,
}

/// By sensor. Only the latest of each is worth sending.
type Heartbeats = BTreeMap<Option<String>, String>;

impl Publisher {
    pub fn start(broker: Broker, fingerprint: String, journal: Follower, notices: Notices) -> Result<Self> {
        #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
        resolver::use_built_in_services();
        let (news, heard) = watch::channel(News { fingerprint, ..News::default() });
        let task = Task::start("mqtt", Connection::new(broker.clone(), journal, heard, notices).keep_up())?;
        Ok(Self { broker, news, task })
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
        self.news.send_modify(|news| _ = news.heartbeats.insert(record.sensor.clone(), record.to_json()));
    }

    /// Sends what is left if the broker takes it soon.
    pub fn close(self, parting: Parting) {
        self.news.send_modify(|news| news.parting = Some(parting));
        self.task.wait(PARTING);
    }
}
