//! What the loader and the masking need of the JSON Schema, in a form that is quick to walk.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value as Json;

use super::tree::Node;

/// How much of a value may be shown. It is the schema's `x-secret`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Secrecy {
    /// None of it.
    Whole,
    /// A URL without its credentials.
    UrlCredentials,
    /// A URL up to its host.
    UrlPath,
    /// All of a URL, to every user.
    PublicUrl,
}

/// The schema of one value, with the alternatives of an `anyOf` merged.
#[derive(Default)]
pub(crate) struct Shape {
    /// The keys of a table with fixed keys, in the order of their declaration.
    pub keys: Vec<(String, Arc<Shape>)>,
    pub required: Vec<String>,
    /// The values of a table whose keys are the user's to choose.
    pub entries: Option<Arc<Shape>>,
    pub elements: Option<Arc<Shape>>,
    /// For a source or target: the shape that each `type` gives it.
    kinds: Option<Vec<(String, Arc<Shape>)>>,
    pub default: Option<Json>,
    pub example: Option<String>,
    pub secrecy: Option<Secrecy>,
}

impl Shape {
    pub fn new(schema: &Json) -> Arc<Self> {
        let keyword = |name| keyword(schema, name);
        let texts = |name| {
            let values = keyword(name).and_then(Json::as_array).into_iter().flatten();
            values.filter_map(Json::as_str).map(str::to_owned)
        };
        let properties = keyword("properties").unwrap_or(&Json::Null);
        let key = |name: String| {
            let shape = Self::new(&properties[&name]);
            (name, shape)
        };
        let kind = |kind: &Json| Some((kind["x-kind"].as_str()?.to_owned(), Self::new(kind)));
        let kinds = schema["oneOf"].as_array();
        Arc::new(Self {
            keys: texts("x-order").map(key).collect(),
            required: texts("required").chain(texts("x-required")).collect(),
            entries: keyword("additionalProperties").filter(|it| it.is_object()).map(Self::new),
            elements: keyword("items").map(Self::new),
            kinds: kinds.and_then(|kinds| kinds.iter().map(kind).collect()),
            default: schema.get("default").cloned(),
            example: schema["examples"].get(0).map(Json::to_string),
            secrecy: keyword("x-secret").map(|mark| match mark.as_str() {
                Some("url-credentials") => Secrecy::UrlCredentials,
                Some("url-path") => Secrecy::UrlPath,
                Some("public-url") => Secrecy::PublicUrl,
                _ => Secrecy::Whole,
            }),
        })
    }

    pub fn key(&self, name: &str) -> Option<&Arc<Self>> {
        self.keys.iter().find(|(key, _)| key == name).map(|(_, shape)| shape)
    }

    /// The shape of `node`, which this table holds under `name`. It is `None` for an unknown key,
    /// and for a source or target of an unknown kind.
    pub fn child(&self, name: &str, node: &Node) -> Option<&Arc<Self>> {
        let shape = self.key(name).or(self.entries.as_ref())?;
        let Some(kinds) = &shape.kinds else { return Some(shape) };
        let given = node.child("type")?.text()?;
        kinds.iter().find(|(kind, _)| is_same_word(kind, given)).map(|(_, shape)| shape)
    }

    pub fn is_table(&self) -> bool {
        !self.keys.is_empty() || self.entries.is_some()
    }

    /// The names of all keys, at any depth, whose value or whose entries have this secrecy.
    pub fn keys_marked(&self, secrecy: Secrecy) -> BTreeSet<&str> {
        let is_marked = |shape: &Shape| shape.secrecy == Some(secrecy);
        let mut names = BTreeSet::new();
        for (name, shape) in &self.keys {
            if is_marked(shape) || shape.entries.as_deref().is_some_and(is_marked) {
                names.insert(name.as_str());
            }
        }
        let named = self.keys.iter().chain(self.kinds.iter().flatten()).map(|(_, shape)| shape);
        for shape in named.chain(&self.entries).chain(&self.elements) {
            names.extend(shape.keys_marked(secrecy));
        }
        names
    }
}

/// Looks in the schema itself, then in its alternatives.
fn keyword<'a>(schema: &'a Json, name: &str) -> Option<&'a Json> {
    let in_alternatives = || schema["anyOf"].as_array()?.iter().find_map(|it| keyword(it, name));
    schema.get(name).or_else(in_alternatives)
}

/// A choice may be written in any letter case, and with `-`, `_` or a space.
pub(super) fn is_same_word(name: &str, given: &str) -> bool {
    let plain = |word: &str| word.trim().replace(['_', ' '], "-");
    plain(name).eq_ignore_ascii_case(&plain(given))
}
