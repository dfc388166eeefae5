//! The hub's own log, live.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use axum::response::sse::Event;
use consign_answers::{LogLine, Time};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::App;
use crate::arguments::Arguments;
use crate::problem::Problem;
use crate::sse::{Feed, json, respond};

const PULL_LINES_MAX: usize = 256;
const TAIL_DEFAULT: u64 = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Tail {
    /// How many earlier lines to send first, as far as they are kept.
    #[param(default = 100)]
    tail: Option<u64>,
}

/// The number of the client's next line.
struct Lines(u64);

impl Feed for Lines {
    async fn pull(&mut self, app: &App) -> Option<Vec<Event>> {
        let (first, lines) = app.logs.read(self.0, PULL_LINES_MAX);
        let missed = first - self.0;
        self.0 = first + lines.len() as u64;
        let warning = (missed > 0).then(|| {
            json(Event::default().event("lagged"), serde_json::json!({ "missed": missed }))
        });
        let lines = lines.iter().map(|line| {
            let mut fields: BTreeMap<String, String> =
                line.fields().map(|(name, value)| (name.into(), value.into())).collect();
            let message = fields.remove("message").unwrap_or_default();
            let level = line.level.as_str().to_ascii_lowercase();
            json(
                Event::default(),
                LogLine { at: Time(line.at), level, target: line.target.into(), message, fields },
            )
        });
        Some(warning.into_iter().chain(lines).collect())
    }
}

/// Streams log lines from `LOG_STREAM_LEVEL` up.
///
/// A client that falls behind gets a `lagged` event with the number of lines it `missed`.
#[utoipa::path(get, path = "/logs", params(Tail),
    responses((status = 200, description = "One event a line", content_type = "text/event-stream", body = LogLine)))]
pub(crate) async fn stream_logs(
    State(app): State<App>,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let tail = arguments.finish::<Tail>()?.tail.unwrap_or(TAIL_DEFAULT);
    let (first, _) = app.logs.read(app.logs.end().saturating_sub(tail), 0);
    respond(app, Event::default().comment("connected"), Lines(first))
}
