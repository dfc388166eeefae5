//! Every message's history, live. Each client reads the logs through followers of its own.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use consign_log::{ChangeKind, Follower, LogError, Logged};
use consign_runtime::Hub;
use futures_lite::future::block_on;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::cursor::{Cursor, Place};
use super::{Feed, json, respond};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::messages::detail::HistoryLine;
use crate::problem::Problem;
use crate::values::{MessageId, Status};

/// From one shard at a time.
const PULL_CHANGES: usize = 256;

#[derive(Serialize, ToSchema)]
pub(crate) struct HistoryEvent {
    message_id: MessageId,
    /// The message's, once the change that wrote this line was made.
    status: Status,
    revision: u32,
    #[serde(flatten)]
    line: HistoryLine,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Subscription {
    /// Only this message's lines.
    message_id: Option<MessageId>,
    /// For a client that cannot set the header, which wins if both are given.
    last_event_id: Option<String>,
}

#[derive(Clone)]
struct History {
    followers: Vec<Follower>,
    cursor: Cursor,
    only: Option<MessageId>,
}

impl History {
    fn from_now(hub: &Hub, only: Option<MessageId>) -> History {
        let followers: Vec<_> =
            (0..hub.shards()).map(|shard| Follower::from_now(hub.durable(shard))).collect();
        History {
            cursor: Cursor::new(hub, followers.iter().map(Follower::sequence)),
            followers,
            only,
        }
    }

    fn from_cursor(cursor: Cursor, only: Option<MessageId>) -> History {
        let followers = cursor.places.iter().map(|place| Follower::from_sequence(place.sequence));
        History { followers: followers.collect(), cursor, only }
    }

    fn event(&self) -> Event {
        Event::default().id(self.cursor.to_string())
    }

    fn reset_event(&self, why: &str) -> Event {
        let detail = format!("{why}; the stream goes on from now, so read again what you show");
        json(self.event().event("reset"), serde_json::json!({ "detail": detail }))
    }

    fn is_behind(&self, hub: &Hub) -> bool {
        self.followers
            .iter()
            .enumerate()
            .any(|(shard, it)| it.sequence() < hub.durable(shard).sequence())
    }

    /// Blocks.
    fn read(&mut self, hub: &Hub) -> Result<Vec<Event>, LogError> {
        let mut events = Vec::new();
        for shard in 0..hub.shards() {
            let (follower, segments) = (&mut self.followers[shard], hub.data().segments(shard));
            let expected = follower.sequence();
            let changes = block_on(follower.read(&segments, hub.durable(shard), PULL_CHANGES))?;
            if changes.first().map_or(follower.sequence(), |first| first.sequence) != expected {
                *self = History::from_now(hub, self.only);
                events.push(self.reset_event("retention has removed lines that you have not had"));
                break;
            }
            changes.into_iter().for_each(|logged| self.add(shard, logged, &mut events));
        }
        Ok(events)
    }

    fn add(
        &mut self,
        shard: usize,
        Logged { sequence, change, .. }: Logged,
        events: &mut Vec<Event>,
    ) {
        let (message_id, count) = (MessageId(change.id), change.lines.len());
        let is_wanted =
            change.kind == ChangeKind::Update && self.only.is_none_or(|only| only == message_id);
        let (sent, next) =
            (self.cursor.places[shard].line, Place { sequence: sequence + 1, line: 0 });
        if let Some(status) = change.state.status().filter(|_| is_wanted).map(Status) {
            for (number, line) in (1..).zip(change.lines).skip(sent) {
                self.cursor.places[shard] =
                    if number == count { next } else { Place { sequence, line: number } };
                let revision = change.state.revision;
                events.push(json(
                    self.event(),
                    HistoryEvent { message_id, status, revision, line: line.into() },
                ));
            }
        }
        self.cursor.places[shard] = next;
    }
}

impl Feed for History {
    async fn pull(&mut self, app: &Arc<App>) -> Option<Vec<Event>> {
        let mut events = Vec::new();
        while events.is_empty() && self.is_behind(&app.hub) {
            let mut history = self.clone();
            let read = app.blocking(move |app| Ok((history.read(&app.hub)?, history)));
            (events, *self) = read.await.ok()?;
        }
        Some(events)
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
    State(app): Shared,
    headers: HeaderMap,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let Subscription { message_id, last_event_id } = arguments.finish()?;
    let header = headers.get("last-event-id").filter(|id| !id.is_empty());
    let last =
        header.map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned()).or(last_event_id);
    let cursor =
        last.as_ref().and_then(|id| id.parse::<Cursor>().ok()).filter(|it| it.fits(&app.hub));
    let is_lost = last.is_some() && cursor.is_none();
    let history = match cursor {
        Some(cursor) => History::from_cursor(cursor, message_id),
        None => History::from_now(&app.hub, message_id),
    };
    let first = match is_lost {
        true => history.reset_event("that Last-Event-ID is not from this log"),
        // An ID without data is no event, yet lets a client resume that has had none.
        false => history.event().comment("connected"),
    };
    respond(app, first, history)
}
