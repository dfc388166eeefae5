//! The files that pollers hold back, and letting one go.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::List;
use crate::auth::Caller;
use crate::problem::Problem;
use crate::values::{MessageId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct HeldFile {
    /// Changes when the file does, so that a release applies only to what was shown.
    id: String,
    source: String,
    path: String,
    /// In bytes.
    size: u64,
    since: Time,
    /// `open`, `incomplete`, `empty`, `unreadable`, `orphaned`, or `changed` after it was taken.
    reason: &'static str,
    /// The cause and the remedy.
    text: String,
    /// The message that has the earlier state of a changed file.
    message_id: Option<MessageId>,
    /// Set between a release and the poller's taking the file.
    released_by: Option<String>,
}

impl From<consign_runtime::HeldFile> for HeldFile {
    fn from(file: consign_runtime::HeldFile) -> HeldFile {
        HeldFile {
            id: file.id,
            source: file.source.into(),
            path: file.path,
            size: file.size,
            since: Time(file.since),
            reason: file.reason.name(),
            text: file.text,
            message_id: file.message.map(MessageId),
            released_by: file.released_by.map(String::from),
        }
    }
}

/// The files that the running pollers hold back, up to 1,000 for each.
#[utoipa::path(get, path = "/held-files", responses((status = 200, description = "The files", body = List<HeldFile>)))]
pub(crate) async fn list_held_files(State(app): Shared) -> Json<List<HeldFile>> {
    Json(app.hub.held_files().into_iter().map(HeldFile::from).collect())
}

/// Has the poller send a held file as it is. A changed file becomes a further message.
#[utoipa::path(post, path = "/held-files/{id}/release", params(("id" = String, Path)),
    responses((status = 202, description = "The file, which its poller takes next", body = HeldFile)))]
pub(crate) async fn release_held_file(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<HeldFile>), Problem> {
    app.blocking(move |app| {
        let file = app.hub.release_held_file(&id, &user.name)?;
        app.audit.record(&user.name, "file_released", &file.path, Vec::new());
        Ok((StatusCode::ACCEPTED, Json(file.into())))
    })
    .await
}
