//! The user's choice of channel or column.

use std::{convert::Infallible, fmt, str::FromStr};

use crate::{Error, Result};

/// Which channel of a recording, or column of a table, to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A position, counted from 1. In a table every column counts, the time column too.
    Number(usize),
    /// A column's heading, a MATLAB variable, or `left` or `right`.
    Name(String),
}

impl Channel {
    /// The position, from 0, that `choice` means among `count` unnamed audio channels.
    pub fn index(choice: Option<&Self>, count: usize) -> Result<usize> {
        let number = match choice {
            None => 1,
            Some(Self::Number(number)) => *number,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("left") => 1,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("right") => 2,
            Some(Self::Name(_)) => 0,
        };
        if (1..=count).contains(&number) {
            return Ok(number - 1);
        }
        let choice = choice.unwrap_or(&Self::Number(1));
        Err(Error::Channel(format!("there is no channel {choice}: the recording has {count}, numbered from 1")))
    }
}

impl FromStr for Channel {
    type Err = Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Infallible> {
        let text = text.trim();
        Ok(text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number))
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}
