//! Refuses every parameter and JSON field that a route does not declare in the OpenAPI document.
//!
//! A route that ignored `dry_run` or a misspelt filter would do more than its caller meant. This
//! one layer stands in front of all routes, so no handler has to remember the check.
//!
//! A query parameter may also come as a member of a JSON object in the body. The layer adds those
//! to the query, so handlers read the query alone.

mod declared;

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, MatchedPath, Request};
use axum::http::{Uri, header};
use axum::middleware::Next;
use axum::response::Response;
use consign_answers::choices;
use serde_json::{Map, Value};

pub(crate) use self::declared::Declarations;
use self::declared::{BodyKind, Operation, Shape};
use crate::problem::Problem;

type Pairs = Vec<(String, String)>;

pub(crate) async fn refuse_unknown(
    Extension(declarations): Extension<Arc<Declarations>>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let Some(operation) = declarations.operation(path.as_str(), request.method()) else {
        // The router answers 405.
        return Ok(next.run(request).await);
    };
    let mut query: Pairs = serde_urlencoded::from_str(request.uri().query().unwrap_or_default())
        .map_err(Problem::bad_request)?;
    check_query(operation, &query)?;

    let no_fields = Shape::default();
    let shape = match &operation.body {
        BodyKind::None => &no_fields,
        BodyKind::Json { shape, is_only_type } if *is_only_type || is_json(&request) => shape,
        BodyKind::Json { .. } | BodyKind::Opaque => return Ok(next.run(request).await),
    };
    let (mut head, body) = request.into_parts();
    let body = Bytes::from_request(Request::from_parts(head.clone(), body), &()).await;
    let body = body.map_err(|error| Problem::new(error.status(), error.body_text()))?;
    let from_body = parameters_in_body(operation, shape, &body)?;
    if !from_body.is_empty() {
        query.extend(from_body);
        check_query(operation, &query)?;
        head.uri = with_query(&head.uri, &query)?;
    }
    Ok(next.run(Request::from_parts(head, Body::from(body))).await)
}

fn is_json(request: &Request) -> bool {
    let content_type = request.headers().get(header::CONTENT_TYPE);
    content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/json"))
}

fn check_query(operation: &Operation, query: &Pairs) -> Result<(), Problem> {
    let mut seen = BTreeSet::new();
    for (name, _) in query {
        if !operation.query.contains(name) {
            return Err(unknown("parameter", name, &operation.query));
        }
        if !seen.insert(name) {
            return Err(Problem::bad_request(format_args!(
                "`{name}` is given twice; where several values are allowed, put commas between them"
            )));
        }
    }
    Ok(())
}

/// Checks the body's members, and returns those that are query parameters.
fn parameters_in_body(operation: &Operation, shape: &Shape, body: &[u8]) -> Result<Pairs, Problem> {
    if body.trim_ascii().is_empty() {
        return Ok(Pairs::new());
    }
    let members: Option<Map<String, Value>> = serde_json::from_slice(body).map_err(|error| {
        Problem::bad_request(format_args!("the body must be empty or a JSON object: {error}"))
    })?;
    let mut parameters = Pairs::new();
    for (name, value) in members.into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        if operation.query.contains(&name) {
            parameters.push((name, as_parameter(value)));
        } else if let Some(inner) = shape.fields.get(&name) {
            check_fields(inner, &value)?;
        } else {
            let noun = if shape.fields.is_empty() { "parameter" } else { "field" };
            return Err(unknown(noun, &name, shape.fields.keys().chain(&operation.query)));
        }
    }
    Ok(parameters)
}

fn check_fields(shape: &Shape, value: &Value) -> Result<(), Problem> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check_fields(shape, item)),
        Value::Object(members) if !shape.fields.is_empty() => {
            members.iter().try_for_each(|(name, member)| match shape.fields.get(name) {
                Some(inner) => check_fields(inner, member),
                None => Err(unknown("field", name, shape.fields.keys())),
            })
        }
        _ => Ok(()),
    }
}

fn as_parameter(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(values) => values.into_iter().map(as_parameter).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn with_query(uri: &Uri, query: &Pairs) -> Result<Uri, Problem> {
    let query = serde_urlencoded::to_string(query).map_err(Problem::bad_request)?;
    Uri::try_from(format!("{}?{query}", uri.path()))
        .map_err(|_| Problem::bad_request("the parameters are longer than 64 KiB; shorten them"))
}

fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a String>) -> Problem {
    let mut known = known.into_iter().peekable();
    let remedy = match known.peek() {
        Some(_) => format!("the choices are {}", choices(known)),
        None => "this route takes none".to_owned(),
    };
    Problem::bad_request(format_args!(
        "there is no {noun} `{name:.100}`, so nothing was done; {remedy}"
    ))
}
