//! What a format is, and the formats that are made of others.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserializer, Serializer};

use crate::read::Setting;

/// One way to write a value: how it is read, and its schema.
pub trait Format: JsonSchema {
    type Value;

    /// Returns `None` after it has reported why.
    fn read(setting: &Setting) -> Option<Self::Value>;
}

#[doc(hidden)]
pub mod macro_support {
    pub use {schemars, serde, serde_json};
}

/// Defines types for `#[serde(with = "…")]`. Each has a name, the type of its value, the function
/// that reads it, and the type whose schema describes it, with further keywords for that schema.
/// A field can be the value or an `Option` of it.
///
/// ```
/// use consign_config::{Setting, define_formats};
///
/// define_formats! {
///     /// The name of a bucket.
///     Bucket: String = bucket, written as String { "maxLength": 63 };
/// }
///
/// fn bucket(setting: &Setting) -> Option<String> {
///     match setting.text()? {
///         name if name.len() > 63 => setting.refuse("is too long; use at most 63 characters"),
///         name => Some(name.into()),
///     }
/// }
/// ```
#[macro_export]
macro_rules! define_formats {
    ($(
        $(#[$doc:meta])*
        $visibility:vis $name:ident: $value:ty = $read:expr, written as $written:ty { $($keywords:tt)* };
    )*) => {$(
        $(#[$doc])*
        $visibility struct $name;

        // A private format may be used only within another.
        #[allow(dead_code)]
        const _: () = {
            use $crate::formats::macro_support::{schemars, serde, serde_json};

            impl $crate::formats::Format for $name {
                type Value = $value;

                fn read(setting: &$crate::Setting) -> Option<$value> {
                    let read: fn(&$crate::Setting) -> Option<$value> = $read;
                    read(setting)
                }
            }

            impl $name {
                pub fn deserialize<'de, D, T>(input: D) -> Result<T, D::Error>
                where
                    D: serde::Deserializer<'de>,
                    T: From<$value>,
                {
                    let read = <Self as $crate::formats::Format>::read;
                    $crate::Setting::deserialize_with(input, read).map(T::from)
                }

                /// schemars calls this for a field with `#[serde(default)]`. Null means no default.
                pub fn serialize<T, S: serde::Serializer>(_: &T, output: S) -> Result<S::Ok, S::Error> {
                    output.serialize_none()
                }
            }

            impl schemars::JsonSchema for $name {
                fn schema_name() -> std::borrow::Cow<'static, str> {
                    std::any::type_name::<Self>().into()
                }

                fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                    let mut schema = generator.subschema_for::<$written>();
                    if let serde_json::Value::Object(more) = serde_json::json!({ $($keywords)* }) {
                        schema.ensure_object().extend(more);
                    }
                    schema
                }
            }
        };
    )*};
}

/// A list, for which one value may stand alone: `#[serde(default, with = "List::<Text>")]`.
pub struct List<F>(PhantomData<F>);

impl<F: Format> Format for List<F> {
    type Value = Vec<F::Value>;

    /// Gives the elements that are sound.
    fn read(setting: &Setting) -> Option<Self::Value> {
        Some(setting.elements().iter().filter_map(F::read).collect())
    }
}

impl<F: Format> List<F> {
    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<F::Value>, D::Error> {
        Setting::deserialize_with(input, Self::read)
    }

    /// schemars calls this for a field with `#[serde(default)]`. Null means no default.
    pub fn serialize<T, S: Serializer>(_: &T, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_none()
    }
}

impl<F: JsonSchema> JsonSchema for List<F> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Either::<F, Vec<F>>::json_schema(generator)
    }
}

/// The schema of a value that can be written in two ways.
pub struct Either<A, B>(PhantomData<(A, B)>);

impl<A: JsonSchema, B: JsonSchema> JsonSchema for Either<A, B> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<A>(), generator.subschema_for::<B>()] })
    }
}
