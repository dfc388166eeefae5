//! A serde deserializer over a [`Setting`].
//!
//! serde gives up on a table at its first bad value. So that value is reported and marked as
//! refused, and the table is read again without it, until the rest is sound or a required key is
//! lost.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::rc::Rc;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::setting::Setting;
use super::tree::Data;

/// Each round finds one mistake. This is more than any table has keys.
const ROUNDS_MAX: usize = 100;
/// The newtype name by which `Setting::deserialize` asks for the setting itself.
const SETTING_REQUEST: &str = "$consign::Setting";

thread_local! {
    /// serde's visitors carry only plain data, so a setting is handed to its format through here.
    static HANDED_OVER: Cell<Option<Setting>> = const { Cell::new(None) };
}

impl Setting {
    /// Reads a serde type, and reports every mistake in it. A key with a mistake gets its default.
    /// If it has none, the result is `None`.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        for _ in 0..ROUNDS_MAX {
            match T::deserialize(Input(self)) {
                Ok(value) => return Some(value),
                Err(Failure::ValueRefused) => {}
                Err(Failure::Unreported(message)) => return self.refuse(message),
                Err(Failure::Reported) => break,
            }
        }
        // A faulty settings type must not make an entry vanish from a file that then passes.
        if self.reader.errors.borrow().is_empty() {
            self.error("is incomplete; give each of its keys a value");
        }
        None
    }

    /// Reads a value that this table or list holds, and marks it if it is the one to blame.
    fn read_part<'de, S: DeserializeSeed<'de>>(&self, part: &Self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(Input(part)).map_err(|failure| {
            match failure {
                Failure::ValueRefused => return failure,
                Failure::Unreported(message) => part.error(message),
                Failure::Reported => {}
            }
            if Rc::ptr_eq(&part.node, &self.node) {
                return Failure::Reported;
            }
            part.node.is_refused.set(true);
            Failure::ValueRefused
        })
    }

    /// Runs a format's reading function for serde.
    #[doc(hidden)]
    pub fn deserialize_with<'de, D: Deserializer<'de>, T>(
        deserializer: D,
        read: impl FnOnce(&Setting) -> Option<T>,
    ) -> Result<T, D::Error> {
        read(&Self::deserialize(deserializer)?).ok_or_else(|| de::Error::custom(Failure::Reported))
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(SETTING_REQUEST, de::IgnoredAny)?;
        HANDED_OVER.take().ok_or_else(|| {
            de::Error::custom("this setting cannot be read under serde's `flatten` or `untagged`")
        })
    }
}

type Outcome<T> = Result<T, Failure>;

#[derive(Debug)]
enum Failure {
    /// A message from serde or from a type's own `Deserialize`.
    Unreported(String),
    Reported,
    /// A value within has been reported and marked, so another round will get further.
    ValueRefused,
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreported(message) => f.write_str(message),
            // `custom` is the only way to make a generic deserializer's error.
            Self::Reported | Self::ValueRefused => Ok(()),
        }
    }
}

impl std::error::Error for Failure {}

impl de::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        if message.is_empty() { Self::Reported } else { Self::Unreported(message) }
    }

    /// The check of the keys has reported it, or its value was refused.
    fn missing_field(_: &'static str) -> Self {
        Self::Reported
    }

    /// serde's own wording quotes the value, which may be a secret.
    fn invalid_type(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::Unreported(format!("has the wrong type; write {expected}"))
    }

    fn invalid_value(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::Unreported(format!("is out of range; use a value that fits {expected}"))
    }
}

struct Input<'a>(&'a Setting);

impl Input<'_> {
    fn mistyped<T>(&self, expected: &str) -> Outcome<T> {
        self.0.mistyped(expected).ok_or(Failure::Reported)
    }

    fn visit_table<'de, 'k, V: Visitor<'de>>(
        &self,
        entries: impl Iterator<Item = (&'k str, Setting)>,
        visitor: V,
    ) -> Outcome<V::Value> {
        if !self.0.is_table() {
            return self.mistyped("a table: a [heading] with keys under it, or { key = value }");
        }
        visitor.visit_map(Entries { table: self.0, entries, value: None })
    }
}

macro_rules! forward {
    ($($method:ident)* => $target:ident) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Input<'_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0.data() {
            Data::Text(text) | Data::Time(text) => visitor.visit_str(text),
            Data::Integer(number) => visitor.visit_i64(*number),
            Data::Float(number) => visitor.visit_f64(*number),
            Data::Flag(flag) => visitor.visit_bool(*flag),
            Data::List(_) => self.deserialize_seq(visitor),
            Data::Table(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0.data() {
            Data::Flag(flag) => visitor.visit_bool(*flag),
            _ => self.mistyped("true or false, without quotes"),
        }
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0.data() {
            Data::Integer(number) => visitor.visit_i64(*number),
            _ => self.mistyped("a whole number, without quotes"),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.0.data() {
            Data::Integer(_) | Data::Float(_) => self.deserialize_any(visitor),
            _ => self.mistyped("a number, without quotes"),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_str(&self.0.text().ok_or(Failure::Reported)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Outcome<V::Value> {
        if name != SETTING_REQUEST {
            return visitor.visit_newtype_struct(self);
        }
        HANDED_OVER.set(Some(self.0.clone()));
        visitor.visit_unit()
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_enum(StrDeserializer::new(self.0.choice(variants).ok_or(Failure::Reported)?))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(Elements { list: self.0, elements: self.0.elements().into_iter() })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit_table(self.0.entries().filter(|(_, it)| !it.node.is_refused.get()), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        let table = self.0;
        // The schema has no key for a field with `#[schemars(flatten)]`: it takes this whole table.
        let is_flattened = |name| table.shape.as_ref().is_some_and(|it| it.key(name).is_none());
        let entries = fields.iter().filter_map(|&name| match is_flattened(name) {
            true => Some((name, table.clone())),
            false => Some((name, table.child_or_default(name)?)),
        });
        self.visit_table(entries, visitor)
    }

    forward!(deserialize_i8 deserialize_i16 deserialize_i32 => deserialize_i64);
    forward!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 => deserialize_i64);
    forward!(deserialize_f32 => deserialize_f64);
    forward!(deserialize_string => deserialize_str);
    forward_to_deserialize_any!(char bytes byte_buf unit unit_struct tuple tuple_struct);
    forward_to_deserialize_any!(identifier ignored_any);
}

struct Entries<'a, I> {
    table: &'a Setting,
    entries: I,
    /// That of the key which was given last.
    value: Option<Setting>,
}

impl<'de, 'k, I: Iterator<Item = (&'k str, Setting)>> de::MapAccess<'de> for Entries<'_, I> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let Some((name, value)) = self.entries.next() else { return Ok(None) };
        self.value = Some(value);
        seed.deserialize(StrDeserializer::new(name)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.table.read_part(&self.value.take().ok_or(Failure::Reported)?, seed)
    }
}

struct Elements<'a> {
    list: &'a Setting,
    elements: std::vec::IntoIter<Setting>,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        let next = self.elements.find(|element| !element.node.is_refused.get());
        next.map(|element| self.list.read_part(&element, seed)).transpose()
    }
}
