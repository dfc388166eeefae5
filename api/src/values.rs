//! The engine's IDs, times and names as the API spells them, each with its schema.

use std::str::FromStr;

use consign_log as log;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{KnownFormat, SchemaFormat};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::problem::choices;

/// Wraps a value that is a string in JSON and in a query.
macro_rules! text {
    ($name:ident($inner:ty), parse: $parse:expr, schema: $schema:expr) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) struct $name(pub $inner);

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
            $name(log::$name),
            parse: |text| log::$name::from_name(text).ok_or_else(|| {
                format!("`{text}` is not a {}; the choices are {}", $what, choices(log::$name::ALL))
            }),
            schema: |it: ObjectBuilder| it.enum_values(Some(log::$name::ALL.iter().map(|it| it.name())))
        }
    )+};
}

named!(
    Status as "status",
    Direction as "direction",
    Stage as "stage",
    DeliveryState as "state",
    Resolution as "resolution"
);

fn parse_id<T: FromStr<Err = log::BadId>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error| format!("`{text}` is not such an ID: {error}"))
}

text! {
    MessageId(log::MessageId),
    parse: parse_id,
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{32}$"))
}

text! {
    DeliveryId(log::DeliveryId),
    parse: parse_id,
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{32}-[0-9]{1,5}$"))
}

text! {
    CauseId(consign_catalog::CauseId),
    parse: |text: &str| text.parse().map_err(|_| format!("`{text}` is not the `cause` of an alert")),
    schema: |it: ObjectBuilder| it.pattern(Some("^[0-9a-f]{16}$"))
}

fn parse_time(text: &str) -> Result<log::Time, String> {
    // The `+` of an offset becomes a space when it is not escaped in a query.
    let with_plus = || text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let time = text.parse::<jiff::Timestamp>().ok().or_else(|| with_plus()?.parse().ok());
    time.map(log::Time::from)
        .ok_or_else(|| format!("`{text}` is not an RFC 3339 time, such as 2026-01-31T08:00:00Z"))
}

text! {
    Time(log::Time),
    parse: parse_time,
    schema: |it: ObjectBuilder| it.format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime)))
}

/// Several values in one parameter, with commas between them.
pub(crate) fn commas<'de, D, T>(deserializer: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = String>,
{
    let text = String::deserialize(deserializer)?;
    text.split(',').map(str::parse).collect::<Result<_, _>>().map(Some).map_err(D::Error::custom)
}
