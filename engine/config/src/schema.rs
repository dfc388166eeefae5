//! Makes the JSON Schema of a settings type say what the loader really accepts.

use std::collections::HashSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json, json};

/// The schema of `T`, with no references in it.
pub(crate) fn of<T: JsonSchema>() -> Json {
    let generate = |settings: SchemaSettings| {
        let inlining = settings.with(|it| it.inline_subschemas = true);
        inlining.into_generator().subschema_for::<T>().to_value()
    };
    let mut schema = generate(SchemaSettings::draft2020_12());
    add_order(&mut schema, &generate(SchemaSettings::draft2020_12().for_serialize()));
    adapt(&mut schema);
    schema
}

/// JSON objects do not keep the order of a struct's fields, which the console's forms follow. But
/// the schema for serializing has the same layout, and lists every field under `required`, in order.
fn add_order(schema: &mut Json, serializing: &Json) {
    match schema {
        Json::Object(keywords) => {
            for (name, value) in keywords.iter_mut() {
                add_order(value, &serializing[name]);
            }
            if let (Some(Json::Object(properties)), true) =
                (keywords.get("properties"), serializing["type"].to_string().contains("object"))
            {
                let declared = serializing["required"].as_array().map_or(&[][..], Vec::as_slice);
                let mut order: Vec<&String> = properties.keys().collect();
                order.sort_by_key(|name| declared.iter().position(|it| it == *name));
                keywords.insert("x-order".into(), json!(order));
            }
        }
        Json::Array(values) => {
            for (position, value) in values.iter_mut().enumerate() {
                add_order(value, &serializing[position]);
            }
        }
        _ => {}
    }
}

fn adapt(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else { return };
    remove_null(keywords);
    for (name, value) in keywords.iter_mut() {
        match (name.as_str(), value) {
            ("properties", Json::Object(properties)) => properties.values_mut().for_each(adapt),
            ("anyOf", Json::Array(alternatives)) => alternatives.iter_mut().for_each(adapt),
            ("items" | "additionalProperties", value) => adapt(value),
            ("description", Json::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
    if let Some(Json::Object(properties)) = keywords.get("properties") {
        // The loader fills in defaults, so serde takes these keys for required ones.
        let has_default =
            |name: &str| properties.get(name).and_then(|it| it.get("default")).is_some();
        let required = keywords.get("required").and_then(Json::as_array).into_iter().flatten();
        let required: Vec<_> =
            required.filter_map(Json::as_str).filter(|it| !has_default(it)).collect();
        keywords.insert("required".into(), json!(required));
        keywords.insert("additionalProperties".into(), false.into());
    }
    if let Some(words) = take_choices(keywords) {
        keywords.extend(choice(&words));
    }
}

/// TOML has no null: an `Option` is a key that may be left out.
fn remove_null(keywords: &mut Map<String, Json>) {
    keywords.retain(|_, value| !value.is_null());
    for name in ["type", "enum", "anyOf"] {
        let Some(Json::Array(values)) = keywords.get_mut(name) else { continue };
        values
            .retain(|it| !it.is_null() && (name != "type" || it != "null") && it["type"] != "null");
    }
}

/// The variants of an enum. schemars lists those with a doc comment in a form of their own.
fn take_choices(keywords: &mut Map<String, Json>) -> Option<Vec<String>> {
    let words_of = |schema: &Json| match schema.get("const") {
        Some(word) => Some(vec![word.as_str()?.to_owned()]),
        None => serde_json::from_value(schema.get("enum")?.clone()).ok(),
    };
    let words = match keywords.get("oneOf").and_then(Json::as_array) {
        Some(variants) => variants.iter().map(words_of).collect::<Option<Vec<_>>>()?.concat(),
        None if keywords.contains_key("type") => {
            serde_json::from_value(keywords.get("enum")?.clone()).ok()?
        }
        None => return None,
    };
    keywords.remove("oneOf");
    keywords.remove("enum");
    Some(words)
}

/// Editors offer the words of the `enum`. The pattern also lets their other spellings pass.
pub(crate) fn choice(words: &[String]) -> Map<String, Json> {
    let spellings = |letter: char| match letter {
        '-' | '_' | ' ' => "[-_ ]".to_owned(),
        'a'..='z' | 'A'..='Z' => {
            format!("[{}{}]", letter.to_ascii_lowercase(), letter.to_ascii_uppercase())
        }
        _ if letter.is_alphanumeric() => letter.to_string(),
        _ => ".".to_owned(),
    };
    let patterns: Vec<String> =
        words.iter().map(|it| it.chars().map(spellings).collect()).collect();
    let pattern = format!(r"^\s*({})\s*$", patterns.join("|"));
    Map::from_iter([
        ("type".into(), "string".into()),
        ("anyOf".into(), json!([{ "enum": words }, { "pattern": pattern }])),
    ])
}

/// One table with the keys of all `parts`, each in the place where it is first listed.
pub(crate) fn joined(parts: &[&Json]) -> Json {
    let list = |name| -> Vec<&Json> {
        let mut seen = HashSet::new();
        let all = parts.iter().filter_map(|part| part[name].as_array()).flatten();
        all.filter(|key| seen.insert(*key)).collect()
    };
    let properties = parts.iter().filter_map(|part| part["properties"].as_object()).flatten();
    json!({
        "type": "object",
        "properties": properties.map(|(name, it)| (name.clone(), it.clone())).collect::<Map<_, _>>(),
        "required": list("required"),
        "x-order": list("x-order"),
        "additionalProperties": false,
    })
}
