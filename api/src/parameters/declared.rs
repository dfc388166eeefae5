//! What each route takes, read from the OpenAPI document.

use std::collections::BTreeMap;

use axum::http::Method;
use serde_json::Value;

/// Ends the walk through a schema that refers to itself.
const SCHEMA_DEPTH_MAX: usize = 12;

/// The operations, by path and then by method in lower case.
pub(crate) struct Declarations(BTreeMap<String, BTreeMap<String, Operation>>);

pub(super) struct Operation {
    /// The names of its query parameters.
    pub query: Vec<String>,
    pub body: BodyKind,
}

pub(super) enum BodyKind {
    None,
    /// An object with fixed fields.
    Json {
        shape: Shape,
        is_only_type: bool,
    },
    /// A document, or a configuration table, whose keys the configuration's own parser checks.
    Opaque,
}

/// The fields of an object, or of each object in an array. Without any, every value fits.
#[derive(Default)]
pub(super) struct Shape {
    pub fields: BTreeMap<String, Shape>,
}

static TAKES_NOTHING: Operation = Operation { query: Vec::new(), body: BodyKind::None };

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

impl Declarations {
    pub fn read(document: &Value) -> Declarations {
        let mut paths = BTreeMap::new();
        for (path, methods) in members(&document["paths"]) {
            let operations = members(methods)
                .map(|(method, operation)| (method.clone(), Operation::read(document, operation)));
            paths.insert(path.clone(), operations.collect());
        }
        Declarations(paths)
    }

    /// `None` if the path does not have this method. A path that the document lacks takes nothing.
    pub(super) fn operation(&self, path: &str, method: &Method) -> Option<&Operation> {
        let method = if method == Method::HEAD { &Method::GET } else { method };
        match self.0.get(path) {
            Some(operations) => operations.get(&method.as_str().to_lowercase()),
            None => Some(&TAKES_NOTHING),
        }
    }
}

impl Operation {
    fn read(document: &Value, operation: &Value) -> Operation {
        let in_query = items(&operation["parameters"]).filter(|it| it["in"] == "query");
        let query = in_query.filter_map(|it| it["name"].as_str()).map(Into::into).collect();
        let content = &operation["requestBody"]["content"];
        let mut shape = Shape::default();
        shape.add(document, &content["application/json"]["schema"], 0);
        let body = match members(content).count() {
            0 => BodyKind::None,
            _ if shape.fields.is_empty() => BodyKind::Opaque,
            types => BodyKind::Json { shape, is_only_type: types == 1 },
        };
        Operation { query, body }
    }
}

impl Shape {
    fn add(&mut self, document: &Value, schema: &Value, depth: usize) {
        if depth == SCHEMA_DEPTH_MAX {
            return;
        }
        for (name, field) in members(&schema["properties"]) {
            self.fields.entry(name.clone()).or_default().add(document, field, depth + 1);
        }
        let referred =
            schema["$ref"].as_str().and_then(|it| document.pointer(it.strip_prefix('#')?));
        let parts = ["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| items(&schema[key]));
        for part in parts.chain(referred).chain(schema.get("items")) {
            self.add(document, part, depth + 1);
        }
    }
}
