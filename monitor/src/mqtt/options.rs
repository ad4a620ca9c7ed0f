//! From the settings to a broker's address, credentials and trust.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use rumqttc::{TlsConfiguration, Transport};

use super::tls;
use crate::error::ensure;
use crate::{Error, Result, Settings, settings::MqttSettings};

const USERNAME_VARIABLE: &str = "COREHUM_MQTT_USERNAME";
const PASSWORD_VARIABLE: &str = "COREHUM_MQTT_PASSWORD";

#[derive(Clone)]
pub struct Broker {
    /// For messages. It holds no credentials.
    pub address: String,
    pub host: String,
    pub port: u16,
    pub transport: Transport,
    /// The same on every connection, which makes the broker drop a stale one at once.
    pub client_id: String,
    /// A username and its password.
    pub account: Option<(String, String)>,
    root: String,
    /// What the certificates and the key were, so that a reload notices renewed ones.
    pem_files: [Option<Vec<u8>>; 3],
}

impl Broker {
    /// `None` if the settings name no broker.
    pub fn of(settings: &Settings, is_replay: bool) -> Result<Option<Self>> {
        let mqtt = &settings.mqtt;
        let Some(address) = &mqtt.broker else { return Ok(None) };
        let (secure, host, port) = split(address)?;
        let (prefix, name) =
            (mqtt.prefix.as_deref().unwrap_or("corehum"), settings.name.as_deref().unwrap_or_default());
        let (root, client_id) = (root(prefix, name)?, client_id(prefix, name, is_replay));
        let transport = if secure {
            Transport::Tls(TlsConfiguration::Rustls(Arc::new(tls::configure(mqtt)?)))
        } else {
            let unused = mqtt.ca_file.is_some() || mqtt.certificate_file.is_some() || mqtt.key_file.is_some();
            ensure!(!unused, "certificates are set, but {address} has no TLS; write mqtts:// instead");
            Transport::Tcp
        };
        let (username, password) = (variable(USERNAME_VARIABLE).or(mqtt.username.clone()), password(mqtt)?);
        ensure!(username.is_some() || password.is_none(), "the password needs `mqtt.username` or {USERNAME_VARIABLE}");
        let stays_here = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        ensure!(
            password.is_none() || secure || stays_here || mqtt.allow_plaintext_password,
            "{address} would get the password without TLS; write mqtts://, or set `mqtt.allow_plaintext_password`"
        );
        let account = username.map(|username| (username, password.unwrap_or_default()));
        let pem_files =
            [&mqtt.ca_file, &mqtt.certificate_file, &mqtt.key_file].map(|path| std::fs::read(path.as_ref()?).ok());
        Ok(Some(Self {
            address: address.clone(),
            host: host.into(),
            port,
            transport,
            client_id,
            account,
            root,
            pem_files,
        }))
    }

    /// Whether a connection to one serves for the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.address, &self.client_id, &self.account, &self.pem_files)
            == (&other.address, &other.client_id, &other.account, &other.pem_files)
    }

    pub fn topic(&self, leaf: &str) -> String {
        format!("{}/{leaf}", self.root)
    }
}

/// Whether `address` asks for TLS, its host without the brackets of IPv6, and its port.
fn split(address: &str) -> Result<(bool, &str, u16)> {
    // Not quoted in the message, since it holds a password.
    ensure!(
        !address.contains('@'),
        "the broker's address takes no credentials; use `mqtt.password_file` or {PASSWORD_VARIABLE}"
    );
    let parse = || {
        let (scheme, rest) = address.trim_end_matches('/').split_once("://")?;
        let (secure, usual_port) = match scheme {
            "mqtts" => (true, 8883),
            "mqtt" => (false, 1883),
            _ => return None,
        };
        let (host, port) = match rest.rsplit_once(':').filter(|_| !rest.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (rest, usual_port),
        };
        let host = host.trim_matches(['[', ']']);
        (!host.is_empty() && !host.contains(['/', ' '])).then_some((secure, host, port))
    };
    parse().ok_or_else(|| {
        Error::Invalid(format!("the broker is {address:?}; expected mqtts://HOST[:PORT], or mqtt:// without TLS"))
    })
}

/// What this machine's topics start with. A name is one level, so that no machine can speak for another.
fn root(prefix: &str, name: &str) -> Result<String> {
    // Host names would not do: every Pi starts out as `raspberrypi`.
    ensure!(!name.is_empty(), "MQTT needs a name that no other machine on the broker has; give --name or `name`");
    let is_level = |level: &str| {
        let special = |letter: char| "/+#".contains(letter) || letter.is_control();
        (1..=200).contains(&level.len()) && !level.contains(special) && !level.starts_with(['$', ' '])
    };
    ensure!(is_level(name), "the name {name:?} cannot be a level of an MQTT topic, which has no /, +, # or leading $");
    ensure!(prefix.split('/').all(is_level), "`mqtt.prefix` is {prefix:?}; expected levels such as \"grid/north\"");
    Ok(format!("{prefix}/{name}"))
}

/// No two roots share an id, since its first `-` ends the prefix. A replay never takes over a live session.
fn client_id(prefix: &str, name: &str, is_replay: bool) -> String {
    let prefix = prefix.replace('%', "%25").replace('-', "%2D").replace('/', "%2F");
    format!("{}{prefix}-{name}", if is_replay { "replay%%" } else { "" })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn password(settings: &MqttSettings) -> Result<Option<String>> {
    let read = |path: &Path| {
        let text = std::fs::read_to_string(path).map_err(Error::at(path))?;
        Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
    };
    variable(PASSWORD_VARIABLE).map(Ok).or_else(|| settings.password_file.as_deref().map(read)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_states_whether_it_has_tls_and_never_holds_a_password() {
        assert_eq!(split("mqtts://broker.example/").unwrap(), (true, "broker.example", 8883));
        assert_eq!(split("mqtt://[::1]").unwrap(), (false, "::1", 1883));
        assert_eq!(split("mqtt://[::1]:99").unwrap(), (false, "::1", 99));
        for address in ["broker.example", "http://broker.example", "mqtt://", "mqtt://a:b", "mqtt://a/b"] {
            assert!(split(address).unwrap_err().to_string().contains("expected mqtts://"), "{address}");
        }
        assert!(!split("mqtts://me:secret@broker.example").unwrap_err().to_string().contains("secret"));
    }

    #[test]
    fn a_name_stays_one_level_of_a_topic() {
        assert_eq!(root("grid/north", "Trafo Süd 2").unwrap(), "grid/north/Trafo Süd 2");
        for name in ["", "a/b", "#", "a+", "$SYS", "a\0"] {
            assert!(root("corehum", name).is_err(), "{name}");
        }
        assert!(root("grid//north", "a").is_err());
    }

    #[test]
    fn each_root_has_a_client_id_of_its_own() {
        assert_eq!(client_id("corehum", "substation-7", false), "corehum-substation-7");
        let roots = [("grid/north", "t1"), ("grid", "north-t1"), ("grid-north", "t1"), ("grid%2Fnorth", "t1")];
        let ids = roots.iter().flat_map(|(prefix, name)| [false, true].map(|replay| client_id(prefix, name, replay)));
        assert_eq!(ids.collect::<std::collections::HashSet<_>>().len(), 8);
    }

    /// Options are only built here; nothing connects.
    #[test]
    fn a_password_leaves_this_machine_only_under_tls() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "pass word\r\n").unwrap();
        let with = |broker: &str| {
            let (broker, username, password_file) = (Some(broker.into()), Some("me".into()), Some(file.path().into()));
            let mqtt = MqttSettings { broker, username, password_file, ..MqttSettings::default() };
            Broker::of(&Settings { name: Some("t1".into()), mqtt, ..Settings::default() }, false)
        };
        assert!(with("mqtt://broker.example").err().unwrap().to_string().contains("without TLS"));
        assert_eq!(with("mqtt://127.0.0.1").unwrap().unwrap().account.unwrap().1, "pass word");
    }
}
