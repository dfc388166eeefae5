//! Every message's history, live.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use consign_answers::{HistoryEvent, MessageId, ResetEvent};
use consign_operations::feed::{FeedEvent, HistoryFeed};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::{App, Scoped};
use crate::arguments::Arguments;
use crate::problem::Problem;
use crate::sse::{Feed, json, respond};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Subscription {
    /// Only this message's lines.
    message_id: Option<MessageId>,
    /// For a client that cannot set the header, which wins if both are given.
    last_event_id: Option<String>,
}

/// `None` once reading has failed.
impl Feed for Option<HistoryFeed> {
    async fn pull(&mut self, app: &App) -> Option<Vec<Event>> {
        let (events, feed) = self.take()?.read_next(&app.operations).await.ok()?;
        *self = Some(feed);
        Some(events.into_iter().map(|(id, event)| render(id, event)).collect())
    }
}

/// Streams each new history line as one event.
///
/// With `Last-Event-ID` it resumes without gap or repeat, also across a restart. Where it cannot,
/// it sends a `reset` event and goes on from now.
#[utoipa::path(get, path = "/events",
    params(Subscription, ("Last-Event-ID" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "One event a line", content_type = "text/event-stream", body = HistoryEvent)))]
pub(crate) async fn stream_events(
    State(app): State<App>,
    Scoped(ops): Scoped,
    headers: HeaderMap,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let Subscription { message_id, last_event_id } = arguments.finish()?;
    let header = headers.get("last-event-id").filter(|id| !id.is_empty());
    let last =
        header.map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned()).or(last_event_id);
    let (feed, reset) = HistoryFeed::open(&ops, last.as_deref(), message_id);
    let first = match reset {
        Some(reset) => render(feed.id(), reset),
        // An ID without data is no event, yet lets a client resume that has had none.
        None => Event::default().id(feed.id()).comment("connected"),
    };
    respond(app, first, Some(feed))
}

fn render(id: String, event: FeedEvent) -> Event {
    match event {
        FeedEvent::Line(line) => json(Event::default().id(id), line),
        FeedEvent::Reset(why) => {
            let detail = format!("{why}; the stream goes on from now, so read again what you show");
            json(Event::default().id(id).event("reset"), ResetEvent { detail })
        }
    }
}
