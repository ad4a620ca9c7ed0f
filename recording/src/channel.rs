//! The user's choice of channel or column.

use std::{collections::BTreeSet, convert::Infallible, fmt, str::FromStr};

use corehum_engine::Plan;

use crate::{Error, Result};

/// Which channels of a recording, or columns of a table, to read. It parses from text such as `2`, `Accel Z`, `x,y,z`
/// and `all`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Channel {
    /// A position, counted from 1. In a table every column counts, the time column too.
    Number(usize),
    /// A column's heading, a MATLAB variable, or `left` or `right`.
    Name(String),
    /// The channels that a plan was learnt on. A source that has just as many gives those, whatever they are called.
    Learnt(Box<Self>),
    /// Several channels, in this order.
    List(Vec<Self>),
    /// Every channel that holds a signal, in the recording's order.
    All,
}

impl Channel {
    /// The channel that `plan` was learnt on, if it names one. A plan of several that names none takes the first ones.
    pub fn of(plan: &Plan) -> Option<Self> {
        let first = || (plan.channels() > 1).then(|| Self::List((1..=plan.channels()).map(Self::Number).collect()));
        plan.channel().map(Self::parse).or_else(first).map(|channel| Self::Learnt(Box::new(channel)))
    }

    /// The choice as a user types it, and as a plan stores it.
    pub fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Name(name) => name.clone(),
            Self::Learnt(channel) => channel.text(),
            Self::List(channels) => channels.iter().map(Self::text).collect::<Vec<_>>().join(","),
            Self::All => "all".into(),
        }
    }

    fn parse(text: &str) -> Self {
        let one = |text: &str| text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number);
        match text.trim() {
            "all" => Self::All,
            list if list.contains(',') => Self::List(list.split(',').map(str::trim).map(one).collect()),
            text => one(text),
        }
    }

    pub(crate) fn is_all(&self) -> bool {
        *self == Self::All || matches!(self, Self::Learnt(channel) if channel.is_all())
    }

    /// The positions, from 0, that `choice` means among `count` unnamed audio channels. `all` is every one.
    pub fn indices(choice: Option<&Self>, count: usize) -> Result<Vec<usize>> {
        let indices = match choice {
            Some(Self::All) => (0..count).collect(),
            Some(Self::List(channels)) => {
                channels.iter().map(|channel| Self::index(Some(channel), count)).collect::<Result<_>>()?
            }
            Some(Self::Learnt(channel)) if channel.is_several() => match Self::indices(Some(channel), count) {
                Err(_) if channel.count() == Some(count) => (0..count).collect(),
                indices => indices?,
            },
            _ => vec![Self::index(choice, count)?],
        };
        check_distinct(&indices)?;
        Ok(indices)
    }

    /// How many channels it stands for, unless that is up to the recording.
    pub(crate) fn count(&self) -> Option<usize> {
        match self {
            Self::Number(_) | Self::Name(_) => Some(1),
            Self::Learnt(channel) => channel.count(),
            Self::List(channels) => Some(channels.len()),
            Self::All => None,
        }
    }

    fn is_several(&self) -> bool {
        self.count() != Some(1)
    }

    /// The position, from 0, that `choice` means among `count` unnamed audio channels.
    pub fn index(choice: Option<&Self>, count: usize) -> Result<usize> {
        let number = match choice {
            None => 1,
            Some(Self::List(channels)) if channels.len() == 1 => return Self::index(channels.first(), count),
            Some(several) if several.is_several() => {
                return Err(Error::Channel(format!("one channel is needed here, not {several}")));
            }
            Some(Self::Number(number)) => *number,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("left") => 1,
            Some(Self::Name(name)) if name.eq_ignore_ascii_case("right") => 2,
            Some(Self::Name(_) | Self::List(_) | Self::All) => 0,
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

/// Refuses a list of channels that is empty, or has one twice.
pub(crate) fn check_distinct(indices: &[usize]) -> Result<()> {
    if indices.is_empty() || indices.iter().collect::<BTreeSet<_>>().len() < indices.len() {
        return Err(Error::Channel("a list of channels must name at least one, and none twice".into()));
    }
    Ok(())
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
            Self::List(_) | Self::All => write!(f, "{:?}", self.text()),
        }
    }
}
