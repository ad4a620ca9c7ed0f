//! Handing parsed TOML to serde, with the place of each value.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Unexpected, Visitor};
use serde::forward_to_deserialize_any;
use toml::Spanned;
use toml::de::{DeString, DeValue};

use super::mistake::{Problem, Stumble};

#[derive(Clone, Copy)]
pub struct Value<'a>(pub &'a Spanned<DeValue<'a>>);

impl Value<'_> {
    /// The problem that this is not what was `expected`.
    pub fn is_not(self, expected: &str) -> Stumble {
        let found = format!("a value of type {}", self.0.get_ref().type_str());
        Stumble::from(Problem::Wrong { found, expected: expected.to_owned() }).at(self.0.span().start)
    }

    fn nested<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stumble> {
        seed.deserialize(self).map_err(|stumble| stumble.at(self.0.span().start))
    }

    /// Visits it, and if the visitor itself refuses it, says in the manual's `words` what was expected.
    fn expecting<'de, V: Visitor<'de>>(self, words: &str, visitor: V) -> Result<V::Value, Stumble> {
        self.deserialize_any(visitor).map_err(|mut stumble| {
            if let (Problem::Wrong { expected, .. }, 0) = (&mut stumble.problem, stumble.depth) {
                words.clone_into(expected);
            }
            stumble
        })
    }
}

macro_rules! expecting {
    ($($method:ident $words:literal,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stumble> {
            self.expecting($words, visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Stumble;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stumble> {
        match self.0.get_ref() {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Integer(number) => {
                visitor.visit_i64(i64::from_str_radix(number.as_str(), number.radix()).map_err(Stumble::custom)?)
            }
            DeValue::Float(number) => visitor.visit_f64(number.as_str().parse().map_err(Stumble::custom)?),
            DeValue::Boolean(truth) => visitor.visit_bool(*truth),
            DeValue::Datetime(_) => Err(Stumble::invalid_type(Unexpected::Other("a date"), &visitor)),
            DeValue::Array(items) => visitor.visit_seq(Items(items.iter())),
            DeValue::Table(table) => visitor.visit_map(Entries { entries: table.iter(), value: None }),
        }
    }

    expecting! {
        deserialize_bool "true or false",
        deserialize_u8 "a whole number from 0 to 255",
        deserialize_u16 "a whole number from 0 to 65535",
        deserialize_u32 "a whole number, not negative",
        deserialize_u64 "a whole number, not negative",
        deserialize_i32 "a whole number",
        deserialize_i64 "a whole number",
        deserialize_f32 "a number",
        deserialize_f64 "a number",
        deserialize_string "text in quotes",
        deserialize_seq "a list in square brackets",
        deserialize_map "a table",
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stumble> {
        match self.0.get_ref() {
            DeValue::Array(items) if items.len() != len => {
                Err(Problem::Wrong { found: format!("{} values", items.len()), expected: len.to_string() }.into())
            }
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Stumble> {
        self.deserialize_map(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stumble> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Stumble> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value, Stumble> {
        let only_entry =
            self.0.get_ref().as_table().filter(|table| table.len() == 1).and_then(|table| table.iter().next());
        match (self.0.get_ref(), only_entry) {
            (DeValue::String(name), _) => visitor.visit_enum(StrDeserializer::new(name)),
            (_, Some((name, content))) => visitor.visit_enum(Tagged(name.get_ref(), Value(content))),
            _ => Err(self.is_not(&format!("one of `{}`, in quotes", names.join("`, `")))),
        }
    }

    forward_to_deserialize_any! { i8 i16 char str bytes byte_buf unit unit_struct tuple_struct identifier ignored_any }
}

struct Items<I>(I);

impl<'de, 'a, I: Iterator<Item = &'a Spanned<DeValue<'a>>>> de::SeqAccess<'de> for Items<I> {
    type Error = Stumble;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stumble> {
        self.0.next().map(|item| Value(item).nested(seed)).transpose()
    }
}

struct Entries<'a, I> {
    entries: I,
    value: Option<Value<'a>>,
}

impl<'de, 'a, I: Iterator<Item = (&'a Spanned<DeString<'a>>, &'a Spanned<DeValue<'a>>)>> de::MapAccess<'de>
    for Entries<'a, I>
{
    type Error = Stumble;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Stumble> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = Some(Value(value));
        let key_read = seed.deserialize(StrDeserializer::new(key.get_ref()));
        key_read.map(Some).map_err(|stumble| Stumble { offset: Some(key.span().start), ..stumble })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Stumble> {
        self.value.take().expect("a key comes before its value").nested(seed)
    }
}

/// The name of an enum's variant, and its content.
pub struct Tagged<'a>(pub &'a str, pub Value<'a>);

impl<'de> Deserializer<'de> for Tagged<'_> {
    type Error = Stumble;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Stumble> {
        visitor.visit_enum(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, 'a> de::EnumAccess<'de> for Tagged<'a> {
    type Error = Stumble;
    type Variant = Value<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Value<'a>), Stumble> {
        Ok((seed.deserialize(StrDeserializer::<Stumble>::new(self.0))?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Value<'_> {
    type Error = Stumble;

    fn unit_variant(self) -> Result<(), Stumble> {
        Err(self.is_not("a name in quotes"))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Stumble> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Stumble> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Stumble> {
        self.deserialize_map(visitor)
    }
}
