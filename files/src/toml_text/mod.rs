//! Reading TOML that a person typed, so that a mistake gets its line and the nearest valid name.
//!
//! The `toml` crate parses the text. Its own deserialiser reduces every mistake to a sentence for programmers, so the
//! parsed values go through the one here, which keeps what was wrong and where.

mod mistake;
mod value;

pub use mistake::{Mistake, suggestion};
use mistake::{Problem, Stumble};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use value::{Tagged, Value};

/// Parses `text`.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    Table::parse(text)?.finish()
}

/// A table that is read a key at a time, for when some keys decide what the others mean.
#[derive(Debug)]
pub struct Table<'a> {
    text: &'a str,
    table: Spanned<DeTable<'a>>,
    /// The keys that were asked for, which a mistyped key may have been meant as.
    taken: Vec<&'static str>,
}

impl<'a> Table<'a> {
    /// The whole of `text`.
    pub fn parse(text: &'a str) -> Result<Self, Mistake> {
        let table = DeTable::parse(text).map_err(|error| {
            let problem = Problem::Other(error.message().trim_end().to_owned());
            Mistake::new(text, error.span().map_or(0, |span| span.start), problem)
        })?;
        Ok(Self { text, table, taken: Vec::new() })
    }

    /// The line that it starts on. This counts the lines before it.
    pub fn line(&self) -> usize {
        mistake::line_at(self.text, self.table.span().start)
    }

    /// Removes `key`, and gives its value if it was there.
    pub fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, Mistake> {
        let value = self.remove(key);
        value
            .map(|value| T::deserialize(Value(&value)).map_err(|stumble| self.locate(stumble.at(value.span().start))))
            .transpose()
    }

    /// Like [`Self::take`], for a key that must be there.
    pub fn require<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T, Mistake> {
        self.take(key)?.ok_or_else(|| self.locate(Problem::MissingKey(key).into()))
    }

    /// Removes `key`, and gives the table that it holds if it was there.
    pub fn take_table(&mut self, key: &'static str) -> Result<Option<Self>, Mistake> {
        self.remove(key).map(|value| self.nested(value)).transpose()
    }

    /// Removes `key`, and gives the tables that it lists.
    pub fn take_tables(&mut self, key: &'static str) -> Result<Vec<Self>, Mistake> {
        let Some(value) = self.remove(key) else { return Ok(Vec::new()) };
        if !value.get_ref().is_array() {
            return Err(self.locate(Value(&value).is_not("a list in square brackets")));
        }
        let DeValue::Array(items) = value.into_inner() else { unreachable!("it is a list") };
        items.into_iter().map(|item| self.nested(item)).collect()
    }

    /// Reads all the keys that are left.
    pub fn finish<T: DeserializeOwned>(&mut self) -> Result<T, Mistake> {
        let rest = self.rest();
        T::deserialize(Value(&rest)).map_err(|stumble| self.locate(stumble))
    }

    /// Refuses any key that is left.
    pub fn expect_no_more(&mut self) -> Result<(), Mistake> {
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Nothing {}
        self.finish().map(|Nothing {}| ())
    }

    /// Reads all the keys that are left as the fields of the enum's `variant`.
    pub fn finish_as<T: DeserializeOwned>(&mut self, variant: &str) -> Result<T, Mistake> {
        let rest = self.rest();
        T::deserialize(Tagged(variant, Value(&rest))).map_err(|stumble| self.locate(stumble))
    }

    fn remove(&mut self, key: &'static str) -> Option<Spanned<DeValue<'a>>> {
        self.taken.push(key);
        self.table.get_mut().remove(key)
    }

    fn rest(&mut self) -> Spanned<DeValue<'a>> {
        Spanned::new(self.table.span(), DeValue::Table(std::mem::take(self.table.get_mut())))
    }

    fn nested(&self, value: Spanned<DeValue<'a>>) -> Result<Self, Mistake> {
        let (span, refusal) = (value.span(), Value(&value).is_not("a table"));
        let DeValue::Table(table) = value.into_inner() else { return Err(self.locate(refusal)) };
        Ok(Self { text: self.text, table: Spanned::new(span, table), taken: Vec::new() })
    }

    fn locate(&self, Stumble { offset, mut problem, depth }: Stumble) -> Mistake {
        if let (Problem::UnknownKey { known, .. }, 0) = (&mut problem, depth) {
            known.extend(&self.taken);
        }
        Mistake::new(self.text, offset.unwrap_or(self.table.span().start), problem)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Settings {
        count: Option<u8>,
        shares: Vec<f32>,
        pair: [i64; 2],
        mode: Option<Mode>,
        named: BTreeMap<String, Mode>,
        inner: Option<Box<Settings>>,
    }

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Mode {
        Quick,
        Slow { by: bool },
    }

    #[test]
    fn values_are_those_that_the_toml_crate_reads() {
        let text = "count = 0x1_f\nshares = [1, -2.5e-1, +inf, 1_0.0]\npair = [-0, +7]\nmode = 'quick'\n\
                    [inner]\nnamed = { 'a b' = { slow = { by = true } } }";
        assert_eq!(parse::<Settings>(text).unwrap(), toml::from_str(text).unwrap());
    }

    #[test]
    fn a_mistake_has_its_own_line_and_plain_words() {
        for (text, message) in [
            ("\n[inner]\n\ncuont = 1", "line 4: unknown key `cuont`, expected one of `count`, `shares`"),
            ("mode = 'quik'", "line 1: unknown name `quik`, expected one of `quick`, `slow`; did you mean `quick`?"),
            ("shares = [\n1,\n'2']", "line 3: found string \"2\", expected a number"),
            ("count = 256", "line 1: found integer `256`, expected a whole number from 0 to 255"),
            ("pair = [1, 2, 3]", "line 1: found 3 values, expected 2"),
            ("shares = 1", "expected a list in square brackets"),
            ("\nmode = { slow = {} }", "line 2: missing key `by`"),
            ("\n\ncount = ", "line 3: "),
        ] {
            let found = parse::<Settings>(text).unwrap_err().to_string();
            assert!(found.contains(message), "{found}");
        }
    }
}
