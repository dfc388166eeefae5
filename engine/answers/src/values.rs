//! The engine's IDs, times and names as the API spells them, each with its schema.

use std::fmt::Display;
use std::str::FromStr;

use consign_model as model;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{KnownFormat, SchemaFormat};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

/// Wraps a value that is a string in JSON and in a query.
macro_rules! text {
    ($name:ident($inner:ty), parse: $parse:expr, schema: $schema:expr) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct $name(pub $inner);

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(&self.0)
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                $parse(text.trim()).map($name)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                $schema(ObjectBuilder::new().schema_type(Type::String)).into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}

macro_rules! named {
    ($($name:ident as $what:literal),+) => {$(
        text! {
            $name(model::$name),
            parse: |text| model::$name::from_name(text).ok_or_else(|| {
                format!("`{text}` is not a {}; the choices are {}", $what, choices(model::$name::ALL))
            }),
            schema: |it: ObjectBuilder| it.enum_values(Some(model::$name::ALL.iter().map(|it| it.name())))
        }
    )+};
}

named!(
    Status as "status",
    Direction as "direction",
    Stage as "stage",
    DeliveryState as "state",
    Resolution as "resolution",
    AckStatus as "status of an acknowledgement"
);

fn parse_id<T: FromStr<Err = model::BadId>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("`{text}` is not such an ID: {error}"))
}

text! {
    MessageId(model::MessageId),
    parse: parse_id,
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{32}$"))
}

text! {
    DeliveryId(model::DeliveryId),
    parse: parse_id,
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{32}-[0-9]{1,5}$"))
}

text! {
    CauseId(consign_search::CauseId),
    parse: |text: &str| text.parse().map_err(|_| format!("`{text}` is not the `cause` of an alert")),
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{16}$"))
}

fn parse_time(text: &str) -> Result<model::Time, String> {
    // The `+` of an offset becomes a space when it is not escaped in a query.
    let with_plus = || text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let time = text.parse::<jiff::Timestamp>().ok().or_else(|| with_plus()?.parse().ok());
    time.map(model::Time::from)
        .ok_or_else(|| format!("`{text}` is not an RFC 3339 time, such as 2026-01-31T08:00:00Z"))
}

text! {
    Time(model::Time),
    parse: parse_time,
    schema: |it: ObjectBuilder| it.format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)))
}

/// The allowed values, for an error's text.
pub fn choices(names: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN_MAX: usize = 30;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN_MAX).map(|name| name.to_string()).collect();
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
