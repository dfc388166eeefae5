//! Server-Sent Events. Each client pulls at its own pace, so a slow one makes nothing grow.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_lite::{StreamExt, future, stream};
use serde::Serialize;

use crate::app::App;
use crate::problem::Problem;

pub(crate) const CLIENTS_MAX: usize = 64;
/// How often a client that has caught up looks for more.
const POLL: Duration = Duration::from_millis(100);

/// What one client has yet to be sent.
pub(crate) trait Feed: Send + 'static {
    /// Empty if there is nothing new. `None` ends the stream.
    fn pull(&mut self, app: &App) -> impl Future<Output = Option<Vec<Event>>> + Send;
}

pub(crate) fn json(event: Event, data: impl Serialize) -> Event {
    event.data(serde_json::to_string(&data).unwrap_or_default())
}

pub(crate) fn respond(app: App, first: Event, feed: impl Feed) -> Result<Response, Problem> {
    let permit = app.live_clients.clone().try_acquire_owned().map_err(|_| {
        Problem::unavailable(format_args!("{CLIENTS_MAX} streams are open already; close one"))
    })?;
    let batches = stream::unfold((app, feed, permit), |(app, mut feed, permit)| async move {
        let next = async {
            loop {
                match feed.pull(&app).await? {
                    events if events.is_empty() => tokio::time::sleep(POLL).await,
                    events => return Some(events),
                }
            }
        };
        let stopped = async {
            app.operations.stopped().await;
            None
        };
        let events = future::or(stopped, next).await?;
        Some((events, (app, feed, permit)))
    });
    let events = stream::once(first).chain(batches.flat_map(stream::iter));
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // nginx would otherwise hold the events back.
    Ok(([("x-accel-buffering", "no")], events).into_response())
}
