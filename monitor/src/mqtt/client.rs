//! One connection in MQTT 5, or in 3.1.1 to a broker that has nothing later. The library has a client for each.

use std::error::Error;
use std::time::Duration;

use rumqttc::v5::mqttbytes::v5::{ConnectReturnCode, PubAckReason};
use rumqttc::{NetworkOptions, Outgoing, v5};

use super::options::Broker;
use super::status::LAST_WILL;

/// Long enough for a mobile link.
pub const PATIENCE: Duration = Duration::from_secs(30);
const KEEP_ALIVE: Duration = Duration::from_secs(30);
/// The 3.1.1 client's own limit of 10 kB would refuse the heartbeat of a model with many labels.
const LARGEST_MESSAGE: usize = 1 << 24;
const QUEUED_REQUESTS: usize = 4;

pub type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

pub enum Client {
    V5(v5::AsyncClient),
    V3(rumqttc::AsyncClient),
}

pub enum Events {
    V5(Box<v5::EventLoop>),
    V3(Box<rumqttc::EventLoop>),
}

/// How the broker answered a message.
#[derive(Debug)]
pub enum Answer {
    Taken,
    /// With this reason code, which only MQTT 5 has.
    Refused(PubAckReason),
}

pub async fn connect(broker: &Broker) -> Outcome<(Client, Events)> {
    match connect_v5(broker).await {
        // An older broker answers with a packet that is too short for MQTT 5, or hangs up.
        Err(
            v5::ConnectionError::MqttState(v5::StateError::Deserialization(_) | v5::StateError::ConnectionAborted)
            | v5::ConnectionError::ConnectionRefused(ConnectReturnCode::UnsupportedProtocolVersion),
        ) => Ok(connect_v3(broker).await?),
        connected => Ok(connected?),
    }
}

fn network() -> NetworkOptions {
    let mut network = NetworkOptions::new();
    network.set_tcp_nodelay(true);
    network.set_connection_timeout(PATIENCE.as_secs());
    network
}

async fn connect_v5(broker: &Broker) -> Result<(Client, Events), v5::ConnectionError> {
    let will = v5::mqttbytes::v5::LastWill::new(
        broker.topic("status"),
        LAST_WILL,
        v5::mqttbytes::QoS::AtLeastOnce,
        true,
        None,
    );
    let mut options = v5::MqttOptions::new(&broker.client_id, &broker.host, broker.port);
    options.set_transport(broker.transport.clone()).set_keep_alive(KEEP_ALIVE).set_last_will(will);
    options.set_network_options(network()).set_connection_timeout(PATIENCE.as_secs());
    // The client sets memory aside for every message that may be in flight.
    options.set_outgoing_inflight_upper_limit(QUEUED_REQUESTS as u16);
    if let Some((username, password)) = &broker.account {
        options.set_credentials(username, password);
    }
    let (client, mut events) = v5::AsyncClient::new(options, QUEUED_REQUESTS);
    events.poll().await?;
    Ok((Client::V5(client), Events::V5(events.into())))
}

async fn connect_v3(broker: &Broker) -> Result<(Client, Events), rumqttc::ConnectionError> {
    let will = rumqttc::LastWill::new(broker.topic("status"), LAST_WILL, rumqttc::QoS::AtLeastOnce, true);
    let mut options = rumqttc::MqttOptions::new(&broker.client_id, &broker.host, broker.port);
    options.set_transport(broker.transport.clone()).set_keep_alive(KEEP_ALIVE).set_last_will(will);
    options.set_max_packet_size(LARGEST_MESSAGE, LARGEST_MESSAGE);
    if let Some((username, password)) = &broker.account {
        options.set_credentials(username, password);
    }
    let (client, mut events) = rumqttc::AsyncClient::new(options, QUEUED_REQUESTS);
    events.set_network_options(network()).poll().await?;
    Ok((Client::V3(client), Events::V3(events.into())))
}

impl Client {
    /// Publishes at QoS 1, so that an [`Answer`] follows.
    pub async fn request(&self, topic: String, message: String, retain: bool) -> Outcome {
        match self {
            Self::V5(client) => client.publish(topic, v5::mqttbytes::QoS::AtLeastOnce, retain, message).await?,
            Self::V3(client) => client.publish(topic, rumqttc::QoS::AtLeastOnce, retain, message).await?,
        }
        Ok(())
    }

    /// Publishes at QoS 0.
    pub async fn mention(&self, topic: String, message: String) -> Outcome {
        match self {
            Self::V5(client) => client.publish(topic, v5::mqttbytes::QoS::AtMostOnce, false, message).await?,
            Self::V3(client) => client.publish(topic, rumqttc::QoS::AtMostOnce, false, message).await?,
        }
        Ok(())
    }

    pub async fn disconnect(&self) -> Outcome {
        match self {
            Self::V5(client) => client.disconnect().await?,
            Self::V3(client) => client.disconnect().await?,
        }
        Ok(())
    }
}

impl From<PubAckReason> for Answer {
    fn from(reason: PubAckReason) -> Self {
        match reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => Self::Taken,
            reason => Self::Refused(reason),
        }
    }
}

impl Events {
    /// An answer that arrived together with the hang-up, which the library reports first.
    pub fn last_answer(&self) -> Option<Answer> {
        let Self::V5(events) = self else { return None };
        events.state.events.iter().find_map(|event| match event {
            v5::Event::Incoming(v5::Incoming::PubAck(answer)) => Some(answer.reason.into()),
            _ => None,
        })
    }

    /// Runs the protocol up to the broker's next answer. `None` means that the client has said goodbye.
    pub async fn next_answer(&mut self) -> Outcome<Option<Answer>> {
        loop {
            let outgoing = match self {
                Self::V5(events) => match events.poll().await? {
                    v5::Event::Incoming(v5::Incoming::PubAck(answer)) => return Ok(Some(answer.reason.into())),
                    v5::Event::Incoming(_) => continue,
                    v5::Event::Outgoing(outgoing) => outgoing,
                },
                Self::V3(events) => match events.poll().await? {
                    rumqttc::Event::Incoming(rumqttc::Incoming::PubAck(_)) => return Ok(Some(Answer::Taken)),
                    rumqttc::Event::Incoming(_) => continue,
                    rumqttc::Event::Outgoing(outgoing) => outgoing,
                },
            };
            if outgoing == Outgoing::Disconnect {
                return Ok(None);
            }
        }
    }
}
