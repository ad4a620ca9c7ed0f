//! Values that the settings file and the command line both check as they read them.

use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use serde::Deserialize;

/// A finite number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Positive(f64);

impl Positive {
    /// The number.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number.is_finite() && number > 0.0).then_some(Self(number)).ok_or("expected a number above 0")
    }
}

impl FromStr for Positive {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().unwrap_or(f64::NAN))
    }
}

/// Where to listen. A bare port is on the loopback address, which no other computer can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "PortOrText")]
pub struct Address(pub SocketAddr);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a port such as 9360, or an address and a port such as \"0.0.0.0:9360\"")]
enum PortOrText {
    Port(u16),
    Text(String),
}

impl TryFrom<PortOrText> for Address {
    type Error = &'static str;

    fn try_from(value: PortOrText) -> Result<Self, Self::Error> {
        match value {
            PortOrText::Port(port) => Ok(Self((Ipv4Addr::LOCALHOST, port).into())),
            PortOrText::Text(text) => text.parse(),
        }
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
        let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        let address = on_loopback.or_else(|_| text.parse());
        address.map(Self).map_err(|_| "expected a port such as 9360, or an IP address and a port such as 0.0.0.0:9360")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_is_spelt_out_leaves_the_loopback() {
        let parsed = |text: &str| text.parse().ok().map(|Address(address)| address.to_string());
        for text in ["502", ":502", "localhost:502", "127.0.0.1:502"] {
            assert_eq!(parsed(text).unwrap(), "127.0.0.1:502");
        }
        assert_eq!(parsed("[::]:502").unwrap(), "[::]:502");
        assert_eq!(["", "65536", "0.0.0.0", "*:502", "pi.example:502"].map(parsed), [const { None }; 5]);
    }
}
