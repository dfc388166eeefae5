//! The REST source: new messages.

use axum::Extension;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use consign_config::{API_SOURCE, Config};
use consign_log::{self as log, Direction, Facts};
use consign_runtime::{Admission, Intake, Submission};
use serde::Deserialize;
use utoipa::IntoParams;

use super::detail::MessageDetail;
use super::documents::{self, Label, check_text};
use super::payload::Octets;
use crate::app::{App, Shared};
use crate::auth::{Caller, Principal};
use crate::problem::{Problem, choices};
use crate::values::MessageId;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct Envelope {
    /// The name of a station, which makes the message outbound, or of a partner.
    from: String,
    /// The name of a station or a partner.
    to: String,
    file_name: Option<String>,
    /// Messages of one group keep their order in a sequential queue.
    group: Option<String>,
    /// Free text, by which search finds the message.
    reference: Option<String>,
    /// A message that must be delivered before this one.
    #[param(value_type = Option<MessageId>)]
    after: Option<String>,
}

/// Takes a document in. The answer comes once the message and its deliveries are durable.
///
/// The body is the document. A `multipart/form-data` body makes one message of all its files.
#[utoipa::path(post, path = "/messages",
    params(Envelope, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "A request that repeats this key, the parties and the content gets the first one's message")),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 201, description = "The message", body = MessageDetail)))]
pub(crate) async fn post_message(
    State(app): Shared,
    Extension(user): Caller,
    Query(envelope): Query<Envelope>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let Envelope { from, to, file_name, group, reference, after } = envelope;
    let key = headers
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    let (key, file_name, group, reference) =
        (given(key), given(file_name), given(group), given(reference));
    for (name, text) in [("Idempotency-Key", &key), ("group", &group), ("reference", &reference)] {
        check_text(name, text.as_deref())?;
    }
    let direction = direction(&app.hub.config(), &from, &to)?;
    let after = match given(after) {
        Some(after) => Some(predecessor(&app, &after).await?),
        None => None,
    };
    let repeat_key = key.map(|key| format!("{API_SOURCE}\n{from}\n{to}\n{key}"));
    let id = app.hub.new_id(repeat_key.as_deref());
    let facts =
        Facts { reference, repeat_key, ..Facts::new(direction, API_SOURCE, &from, &to, id.time()) };
    let mut submission =
        Submission { group: group.map(Into::into), after, ..submission(id, facts, user) };
    let label = Label { file_name, content_type: None };
    // A task of its own, so that a client that goes away leaves no blob behind.
    let work = async move {
        let collected =
            documents::collect(&app.hub, id, &mut submission.facts, (&headers, body), label).await;
        if let Err(problem) = collected {
            app.hub.abandon(submission).await;
            return Err(problem);
        }
        answer(&app, id, app.hub.admit(submission).await?).await
    };
    tokio::spawn(work).await?
}

pub(super) fn submission(id: log::MessageId, facts: Facts, user: Principal) -> Submission {
    let facts = Facts { created_by: user.name.clone(), ..facts };
    Submission {
        user: Some(user.name),
        ..Submission::new(id, facts, Intake::Accept, "received through the API")
    }
}

pub(crate) fn direction(config: &Config, from: &str, to: &str) -> Result<Direction, Problem> {
    check_party(config, "from", from)?;
    check_party(config, "to", to)?;
    Ok(if config.stations.contains_key(from) { Direction::Outbound } else { Direction::Inbound })
}

pub(crate) fn check_party(config: &Config, side: &str, name: &str) -> Result<(), Problem> {
    if config.stations.contains_key(name) || config.partners.contains_key(name) {
        return Ok(());
    }
    Err(Problem::unprocessable(format_args!(
        "{side}: `{name}` is not the name of a station or a partner; the choices are {}",
        choices(config.stations.keys().chain(config.partners.keys()))
    )))
}

async fn predecessor(app: &App, text: &str) -> Result<log::MessageId, Problem> {
    let refuse = |why| Problem::unprocessable(format_args!("`after` names no message: {why}"));
    let MessageId(id) = text.parse().map_err(refuse)?;
    match app.message(id).await {
        Err(problem) if problem.status == StatusCode::NOT_FOUND => Err(refuse(problem.detail)),
        found => found.map(|_| id),
    }
}

pub(super) async fn answer(
    app: &App,
    id: log::MessageId,
    admission: Admission,
) -> Result<Response, Problem> {
    let (id, replayed) = match admission {
        Admission::Stored => (id, None),
        Admission::PushedBack { queue, submission } => {
            app.hub.abandon(*submission).await;
            return Err(Problem::unavailable(format_args!(
                "the queue of {queue} is at its high_threshold; nothing is stored, so send it again later"
            )));
        }
        Admission::Repeat { original, facts, submission } => {
            let is_same = facts.has_same_content(&submission.facts);
            app.hub.abandon(*submission).await;
            if !is_same {
                return Err(Problem::conflict(format_args!(
                    "message {original} has this Idempotency-Key and other content; use a new key"
                )));
            }
            (original, Some([("idempotent-replayed", "true")]))
        }
    };
    let detail = app.detail(id).await.map_err(|problem| match replayed {
        Some(_) if problem.status == StatusCode::NOT_FOUND => Problem::conflict(format_args!("this was taken as message {id}, which retention has removed since; do not send it again"),
        ),
        _ => problem,
    })?;
    let location = [(header::LOCATION, format!("/api/v1/messages/{id}"))];
    Ok((StatusCode::CREATED, location, replayed, detail).into_response())
}
