//! Keeping a connection up, and draining the queue into it.
//!
//! One message is in flight at a time, and leaves the outbox only when it is acknowledged. So order is kept, and it
//! does not matter that the client forgets its own queue when the broker restarts.

use std::error::Error;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;

use rumqttc::{AsyncClient, Event, EventLoop, LastWill, Outgoing, Packet, QoS};
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Shared;
use super::options::Broker;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(15);
/// Long enough for a mobile link.
const PATIENCE: Duration = Duration::from_secs(30);

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// Connects again and again until the queue closes.
pub async fn keep_up(mut broker: Broker, shared: Arc<Shared>, tell: Sender<String>) {
    let will = json!({ "online": false, "expected": false }).to_string();
    broker.options.set_last_will(LastWill::new(broker.topic("status"), will, QoS::AtLeastOnce, true));
    let (mut retry, mut told) = (FIRST_RETRY, String::new());
    let mut tell = |state: String| {
        if told != state {
            let _ = tell.send(format!("MQTT broker {}: {state}", broker.address));
            told = state;
        }
    };
    loop {
        let last_try = shared.queue().closing;
        let (client, mut events) = AsyncClient::new(broker.options.clone(), 4);
        events.network_options.set_tcp_nodelay(true);
        events.network_options.set_connection_timeout(PATIENCE.as_secs());
        let (connected, acknowledged) = (events.poll().await, Notify::new());
        let began = std::time::Instant::now();
        let outcome = match connected {
            Ok(_) => {
                tell("connected".into());
                let link = Link { broker: &broker, client, acknowledged: &acknowledged };
                tokio::select! {
                    outcome = drive(&mut events, &acknowledged) => outcome,
                    Err(error) = link.drain(&shared) => Err(error),
                }
            }
            Err(error) => Err(error.into()),
        };
        let Err(error) = outcome else { return };
        tell(error.to_string());
        if last_try {
            return;
        }
        // A broker that accepts and then drops the client gets ever longer pauses too.
        retry = if began.elapsed() > LONGEST_RETRY { FIRST_RETRY } else { (2 * retry).min(LONGEST_RETRY) };
        tokio::select! {
            () = sleep(retry) => {}
            () = async { while !shared.queue().closing { shared.changed.notified().await } } => {}
        }
    }
}

/// Runs the protocol until the client has said goodbye.
async fn drive(events: &mut EventLoop, acknowledged: &Notify) -> Outcome {
    loop {
        match events.poll().await? {
            Event::Incoming(Packet::PubAck(_)) => acknowledged.notify_one(),
            Event::Outgoing(Outgoing::Disconnect) => return Ok(()),
            _ => {}
        }
    }
}

struct Link<'a> {
    broker: &'a Broker,
    client: AsyncClient,
    acknowledged: &'a Notify,
}

impl Link<'_> {
    async fn drain(&self, shared: &Shared) -> Outcome {
        let mut announced = None;
        loop {
            // Read first, so that whatever was queued before the close is seen below.
            let closing = shared.queue().closing;
            let (oldest, active) = {
                let queue = shared.queue();
                (queue.outbox.oldest().cloned(), queue.active.clone())
            };
            if let Some((serial, message)) = oldest {
                self.deliver("alarm", message, false).await?;
                shared.queue().outbox.acknowledge(serial);
                continue;
            }
            if announced.as_ref() != Some(&active) {
                self.deliver("status", json!({ "online": true, "active": active }).to_string(), true).await?;
                announced = Some(active);
                continue;
            }
            let heartbeat = shared.queue().heartbeat.take();
            if let Some(heartbeat) = heartbeat {
                self.client.publish(self.broker.topic("heartbeat"), QoS::AtMostOnce, false, heartbeat).await?;
            } else if closing {
                let farewell = json!({ "online": false, "expected": true, "active": active });
                self.deliver("status", farewell.to_string(), true).await?;
                return Ok(self.client.disconnect().await?);
            } else {
                shared.changed.notified().await;
            }
        }
    }

    async fn deliver(&self, leaf: &str, message: String, retain: bool) -> Outcome {
        self.client.publish(self.broker.topic(leaf), QoS::AtLeastOnce, retain, message).await?;
        Ok(timeout(PATIENCE, self.acknowledged.notified()).await.map_err(|_| "it acknowledges nothing")?)
    }
}
