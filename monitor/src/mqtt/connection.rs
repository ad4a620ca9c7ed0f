//! Keeping a connection up, and draining the journal into it.
//!
//! One message is in flight at a time, and stays in the journal until the broker has taken it. So order is kept, and it
//! does not matter that the client forgets its own queue when the broker restarts.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::client::{self, Answer, Client, Events, Outcome, PATIENCE};
use super::options::Broker;
use super::{Heartbeats, News, status, tls};
use crate::journal::Follower;
use crate::notices::Notices;
use crate::record::{Event, Record};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// The first and the longest pause after a refused message. Some brokers hang up at each, which sets off the will.
const REFUSAL_PAUSES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(120)];

pub struct Connection {
    broker: Broker,
    journal: Follower,
    news: watch::Receiver<News>,
    notices: Notices,
    /// What the operator last heard of the connection, and of each topic that was ever refused.
    told: HashMap<&'static str, String>,
    refused: HashMap<&'static str, Refusal>,
    /// The last that was sent for each sensor.
    last_heartbeats: Heartbeats,
}

/// An open connection.
struct Link {
    client: Client,
    answers: mpsc::UnboundedReceiver<Answer>,
}

/// The broker's last refusal of a topic.
#[derive(Clone, Copy)]
struct Refusal {
    time: Instant,
    pause: Duration,
}

impl Connection {
    pub fn new(broker: Broker, journal: Follower, news: watch::Receiver<News>, notices: Notices) -> Self {
        let (told, refused, last_heartbeats) = Default::default();
        Self { broker, journal, news, notices, told, refused, last_heartbeats }
    }

    /// Connects again and again until it is time to part.
    pub async fn keep_up(mut self) {
        let mut retry = FIRST_RETRY;
        loop {
            let last_try = self.news.borrow().parting.is_some();
            let (connected, began) = (client::connect(&self.broker).await, Instant::now());
            let outcome = match connected {
                Ok((client, events)) => self.converse(client, events).await,
                Err(error) => Err(error),
            };
            let Err(error) = outcome else { return };
            if self.refused.values().any(|refusal| refusal.time >= began && refusal.time.elapsed() < FIRST_RETRY) {
                // Mosquitto hangs up after a refusal, and the other topics must still get through.
                continue;
            }
            self.tell("connection", tls::explain(&*error, &self.broker.host).unwrap_or_else(|| error.to_string()));
            if last_try {
                return;
            }
            // A broker that accepts and then drops the client gets ever longer pauses too.
            retry = if began.elapsed() > LONGEST_RETRY { FIRST_RETRY } else { (2 * retry).min(LONGEST_RETRY) };
            tokio::select! {
                () = sleep(retry) => {}
                _ = self.news.wait_for(|news| news.parting.is_some()) => {}
            }
        }
    }

    async fn converse(&mut self, client: Client, mut events: Events) -> Outcome {
        let state = match client {
            Client::V5(_) => "connected",
            Client::V3(_) => "connected with MQTT 3.1.1, in which a message that the broker denies looks delivered",
        };
        self.tell("connection", state.into());
        let (answer, answers) = mpsc::unbounded_channel();
        let listen = async {
            let outcome = loop {
                match events.next_answer().await {
                    Ok(Some(next)) => answer.send(next)?,
                    end => break end.map(drop),
                }
            };
            events.last_answer().map(|last| answer.send(last)).transpose()?;
            tokio::task::yield_now().await;
            outcome
        };
        tokio::select! {
            // An answer is acted on before the hang-up that follows it.
            biased;
            Err(error) = self.drain(Link { client, answers }) => Err(error),
            outcome = listen => outcome,
        }
    }

    async fn drain(&mut self, mut link: Link) -> Outcome {
        let mut announced = None;
        loop {
            // Read first, so that whatever was committed before the parting is seen below.
            let News { fingerprint, heartbeats, parting } = self.news.borrow_and_update().clone();
            let now = Instant::now();
            let is_open = |record: &Record| !self.is_paused(leaf(&record.event));
            if let Some((serial, record)) = self.journal.first_owed(is_open)
                && self.deliver(&mut link, leaf(&record.event), record.to_json()).await?
            {
                self.journal.took(serial);
                continue;
            }
            let status = self.journal.active().map(|active| status::online(&fingerprint, &active));
            if let Some(changed) = status.as_ref().filter(|_| status != announced)
                && self.deliver(&mut link, "status", changed.to_string()).await?
            {
                announced = status;
                continue;
            }
            for (sensor, message) in heartbeats {
                if self.last_heartbeats.insert(sensor, message.clone()).as_ref() != Some(&message) {
                    link.client.mention(self.broker.topic("heartbeat"), message).await?;
                }
            }
            if let (Some(parting), Some(status)) = (parting, status) {
                self.deliver(&mut link, "status", status::stopped(status, parting).to_string()).await?;
            }
            if parting.is_some() {
                return link.client.disconnect().await;
            }
            let retry =
                self.refused.values().map(|refusal| refusal.time + refusal.pause).filter(|end| *end > now).min();
            tokio::select! {
                changed = self.news.changed() => changed?,
                Some(()) = async { sleep_until(retry?).await; Some(()) } => {}
            }
        }
    }

    /// Whether the broker took `message`. A topic that it has just refused is left alone for a while.
    async fn deliver(&mut self, link: &mut Link, leaf: &'static str, message: String) -> Outcome<bool> {
        if self.is_paused(leaf) {
            return Ok(false);
        }
        let topic = self.broker.topic(leaf);
        link.client.request(topic.clone(), message, leaf == "status").await?;
        match timeout(PATIENCE, link.answers.recv()).await.ok().flatten().ok_or("it acknowledges nothing")? {
            Answer::Taken if self.refused.remove(leaf).is_some() => self.tell(leaf, format!("it takes {topic} again")),
            Answer::Taken => {}
            Answer::Refused(reason) => {
                let [first, longest] = REFUSAL_PAUSES;
                let pause = self.refused.get(leaf).map_or(first, |last| (2 * last.pause).min(longest));
                self.refused.insert(leaf, Refusal { time: Instant::now(), pause });
                self.tell(leaf, format!("it refuses {topic} ({reason:?}), so the message waits"));
            }
        }
        Ok(!self.refused.contains_key(leaf))
    }

    fn is_paused(&self, leaf: &str) -> bool {
        self.refused.get(leaf).is_some_and(|refusal| refusal.time.elapsed() < refusal.pause)
    }

    /// Tells the operator, unless this is what was last said on that subject.
    fn tell(&mut self, subject: &'static str, state: String) {
        if self.told.get(subject) != Some(&state) {
            self.notices.tell(format!("MQTT broker {}: {state}", self.broker.address));
            self.told.insert(subject, state);
        }
    }
}

/// Warnings and what people do have topics of their own, so that whoever pages on alarms is not woken by one.
fn leaf(event: &Event) -> &'static str {
    match event {
        Event::Alarm(_) | Event::Clear(_) => "alarm",
        Event::Warning(_) | Event::WarningEnd { .. } => "warning",
        _ => "action",
    }
}
