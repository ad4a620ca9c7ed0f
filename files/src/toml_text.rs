//! Reading TOML that a person typed, so that a mistake gets its line and the nearest valid name.

use serde::de::DeserializeOwned;

/// A mistake in the text, with its line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Mistake(String);

/// The deserialiser's words, and those of the manual.
const WORDING: [(&str, &str); 9] = [
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("unknown variant", "unknown name"),
    ("expected usize", "expected a whole number, not negative"),
    ("expected u32", "expected a whole number, not negative"),
    ("expected isize", "expected a whole number"),
    ("expected f32", "expected a number"),
    ("expected f64", "expected a number"),
    ("expected a sequence", "expected a list in square brackets"),
];

/// Parses `text`.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    toml::from_str(text).map_err(|error| explain(text, error.span().map_or(0, |span| span.start), "", error.message()))
}

/// Turns a deserialiser's `message` about the value at byte `offset` into one for people, which starts with `subject`.
pub fn explain(text: &str, offset: usize, subject: &str, message: &str) -> Mistake {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let typo = message.starts_with("unknown ").then(|| quoted.next()).flatten();
    // Inside a tagged table, the deserialiser knows only where the table starts.
    let offset = offset + typo.and_then(|typo| find_word(text.get(offset..)?, typo)).unwrap_or(0);
    let hint = typo.map(|typo| suggestion(typo, quoted)).unwrap_or_default();
    let message =
        WORDING.iter().fold(message.trim_end().to_owned(), |message, (old, new)| message.replacen(old, new, 1));
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    Mistake(format!("line {line}: {subject}{message}{hint}"))
}

fn find_word(text: &str, word: &str) -> Option<usize> {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    let stands_alone = |&at: &usize| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part);
    text.match_indices(word).map(|(at, _)| at).find(stands_alone)
}

/// The end of a message that offers whichever of `known` is nearest to `name`, or nothing if none are known.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // Comparing takes quadratic time, so only the starts of absurdly long names count.
    let start = |name: &str| name.chars().take(64).flat_map(char::to_lowercase).collect::<String>();
    let typed = start(name);
    let nearest = known.into_iter().min_by_key(|known| (strsim::osa_distance(&typed, &start(known)), *known));
    nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}
