//! The user's choice of channel or column.

use std::{convert::Infallible, fmt, str::FromStr};

use corehum_engine::Plan;

use crate::{Error, Result};

/// Which channel of a recording, or column of a table, to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A position, counted from 1. In a table every column counts, the time column too.
    Number(usize),
    /// A column's heading, a MATLAB variable, or `left` or `right`.
    Name(String),
    /// The channel that a plan was learnt on. A source that has only one gives that, whatever it is called.
    Learnt(Box<Self>),
}

impl Channel {
    /// The channel that `plan` was learnt on, if it names one.
    pub fn of(plan: &Plan) -> Option<Self> {
        plan.channel().map(|text| Self::Learnt(Box::new(Self::parse(text))))
    }

    /// The choice as a user types it, and as a plan stores it.
    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Name(name) => name.clone(),
            Self::Learnt(channel) => channel.text(),
        }
    }

    fn parse(text: &str) -> Self {
        let text = text.trim();
        text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number)
    }

    /// The position, from 0, that `choice` means among `count` unnamed audio channels.
    pub fn index(choice: Option<&Self>, count: usize) -> Result<usize> {
        let number = match choice {
            None => 1,
            Some(Self::Number(number)) => *number,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("left") => 1,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("right") => 2,
            Some(Self::Name(_)) => 0,
            Some(Self::Learnt(_)) if count == 1 => 1,
            Some(Self::Learnt(channel)) => Self::index(Some(channel), count).map_or(0, |index| index + 1),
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
        Ok(Self::parse(text))
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Learnt(channel) => write!(f, "{channel} (which the plan was learnt on)"),
        }
    }
}
