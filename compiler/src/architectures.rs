//! The descriptions that come with corehum.

use crate::error::Error;

/// The bundled descriptions, by name.
pub const ARCHITECTURES: [(&str, &str); 2] = [
    ("lightdd", include_str!("../architectures/lightdd.toml")),
    ("cwt-cnn", include_str!("../architectures/cwt-cnn.toml")),
];

/// The text of a bundled description.
pub fn architecture(name: &str) -> Result<&'static str, Error> {
    let found = ARCHITECTURES.iter().find(|(known, _)| *known == name);
    found
        .map(|(_, text)| *text)
        .ok_or_else(|| Error::unknown("architecture", name, ARCHITECTURES.map(|(name, _)| name)))
}
