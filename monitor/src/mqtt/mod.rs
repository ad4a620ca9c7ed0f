//! Publishing to an MQTT broker from a thread of its own.

mod connection;
mod options;
mod outbox;

use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use outbox::Outbox;
use tokio::sync::Notify;

use crate::record::{Condition, Event};
use crate::{Record, Result, Settings};

/// How long a stopping monitor waits for the broker.
const PARTING: Duration = Duration::from_secs(3);

/// The watch's end of the queue. No call but [`close`](Self::close) waits for the network.
pub struct Publisher {
    shared: Arc<Shared>,
    notices: Receiver<String>,
}

struct Shared {
    queue: Mutex<Queue>,
    changed: Notify,
}

/// What the broker has yet to hear.
struct Queue {
    outbox: Outbox,
    /// Only the latest is worth sending.
    heartbeat: Option<String>,
    active: Vec<Condition>,
    notices: Vec<String>,
    closing: bool,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Publisher {
    /// `None` if the settings name no broker. The very first status lists `active`, so a restart never reads as calm.
    pub fn start(settings: &Settings, active: Vec<Condition>) -> Result<Option<Self>> {
        let Some(broker) = options::Broker::of(settings)? else { return Ok(None) };
        let outbox = Outbox::open(settings.folder(settings.mqtt.outbox.as_deref(), "outbox"))?;
        let queue = Queue { outbox, heartbeat: None, active, notices: Vec::new(), closing: false };
        let shared = Arc::new(Shared { queue: Mutex::new(queue), changed: Notify::new() });
        let (tell, notices) = channel();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let connection = connection::keep_up(broker, Arc::clone(&shared), tell);
        std::thread::Builder::new().name("mqtt".into()).spawn(move || runtime.block_on(connection))?;
        Ok(Some(Self { shared, notices }))
    }

    pub fn publish(&self, record: &Record) {
        let mut queue = self.shared.queue();
        match &record.event {
            Event::Alarm(alarm) => queue.active.push(alarm.condition.clone()),
            Event::Clear(clear) => {
                if let Some(index) = queue.active.iter().position(|condition| *condition == clear.condition) {
                    queue.active.remove(index);
                }
            }
            Event::Heartbeat(_) => queue.heartbeat = Some(record.to_json()),
            _ => return,
        }
        if !matches!(record.event, Event::Heartbeat(_)) {
            let trouble = queue.outbox.push(record).err();
            queue.notices.extend(trouble.map(|error| format!("MQTT outbox: {error}")));
        }
        self.shared.changed.notify_one();
    }

    /// The next thing that the operator should know about the broker.
    pub fn notice(&self) -> Option<String> {
        self.notices.try_recv().ok().or_else(|| self.shared.queue().notices.pop())
    }

    /// Sends what is left if the broker takes it soon, and returns the last notices.
    pub fn close(self) -> Vec<String> {
        self.shared.queue().closing = true;
        self.shared.changed.notify_one();
        let (deadline, mut notices) = (Instant::now() + PARTING, Vec::new());
        // The channel closes when the thread has said goodbye or given up.
        while let Ok(notice) = self.notices.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            notices.push(notice);
        }
        let mut queue = self.shared.queue();
        notices.append(&mut queue.notices);
        notices.extend(queue.outbox.farewell());
        notices
    }
}
