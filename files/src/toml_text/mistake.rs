//! What is wrong with a text, and where.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

/// A mistake in the text.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Mistake {
    line: usize,
    problem: Problem,
}

impl Mistake {
    pub(super) fn new(text: &str, offset: usize, problem: Problem) -> Self {
        Self { line: line_at(text, offset), problem }
    }

    /// The line that it is on, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// What is wrong, without the line.
    pub fn problem(&self) -> impl Display {
        &self.problem
    }

    /// The key, if the mistake is a key that its table does not have.
    pub fn unknown_key(&self) -> Option<&str> {
        if let Problem::UnknownKey { typed, .. } = &self.problem { Some(typed) } else { None }
    }
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

#[derive(Debug)]
pub enum Problem {
    UnknownKey { typed: String, known: Vec<&'static str> },
    UnknownName { typed: String, known: Vec<&'static str> },
    MissingKey(&'static str),
    Wrong { found: String, expected: String },
    Other(String),
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut unknown = |kind, typed: &str, known: &[&str]| {
            let hint = suggestion(typed, known.iter().copied());
            write!(formatter, "unknown {kind} `{typed}`, expected one of `{}`{hint}", known.join("`, `"))
        };
        match self {
            Self::UnknownKey { typed, known } => unknown("key", typed, known),
            Self::UnknownName { typed, known } => unknown("name", typed, known),
            Self::MissingKey(key) => write!(formatter, "missing key `{key}`"),
            Self::Wrong { found, expected } => write!(formatter, "found {found}, expected {expected}"),
            Self::Other(message) => formatter.write_str(message),
        }
    }
}

/// A problem on its way out of the deserialiser, which gives it the place of the innermost value around it.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Stumble {
    pub problem: Problem,
    pub offset: Option<usize>,
    /// How many values it lies within.
    pub depth: usize,
}

impl Stumble {
    /// Notes that it arose within the value that starts at `offset`.
    pub fn at(self, offset: usize) -> Self {
        Self { offset: self.offset.or(Some(offset)), depth: self.depth + 1, ..self }
    }
}

impl From<Problem> for Stumble {
    fn from(problem: Problem) -> Self {
        Self { problem, offset: None, depth: 0 }
    }
}

impl serde::de::Error for Stumble {
    fn custom<T: Display>(message: T) -> Self {
        Problem::Other(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_value(found, expected)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            other => other.to_string(),
        };
        Problem::Wrong { found, expected: expected.to_string() }.into()
    }

    fn unknown_field(typed: &str, known: &'static [&'static str]) -> Self {
        Problem::UnknownKey { typed: typed.to_owned(), known: known.into() }.into()
    }

    fn unknown_variant(typed: &str, known: &'static [&'static str]) -> Self {
        Problem::UnknownName { typed: typed.to_owned(), known: known.into() }.into()
    }

    fn missing_field(key: &'static str) -> Self {
        Problem::MissingKey(key).into()
    }
}

/// The end of a message that offers whichever of `known` is nearest to `name`, or nothing if none are known.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // Comparing takes quadratic time, so only the starts of absurdly long names count.
    let start = |name: &str| name.chars().take(64).flat_map(char::to_lowercase).collect::<String>();
    let typed = start(name);
    let nearest = known.into_iter().min_by_key(|known| (strsim::osa_distance(&typed, &start(known)), *known));
    nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}
