//! Lets `consign backup` copy the running hub.
//!
//! This is the one place where secrets leave through the API: a backup without its keys could not
//! be restored. So it is for admins only, and each use is audited.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_tools::{Offer, PIECE_BYTES_MAX, Snapshot};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::messages::payload::Octets;
use crate::problem::Problem;
use crate::router::Routes;

/// Retention waits for a backup, so one whose client has gone must end by itself.
const IDLE_MAX: Duration = Duration::from_secs(120);
const DURATION_MAX: Duration = Duration::from_hours(48);
const BACKUPS_MAX: usize = 8;
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(5);
const NO_STORE: [(header::HeaderName, &str); 1] = [(header::CACHE_CONTROL, "no-store")];

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(begin_backup))
        .routes(routes!(read_backup_file))
        .routes(routes!(renew_backup))
        .routes(routes!(end_backup))
        .layer(Extension(Backups::default()))
}

struct Lease {
    snapshot: Arc<Snapshot>,
    used_at: Instant,
}

/// The backups under way.
#[derive(Clone, Default)]
struct Backups(Arc<Mutex<HashMap<String, Lease>>>);

impl Backups {
    fn leases(&self) -> MutexGuard<'_, HashMap<String, Lease>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn renew(&self, id: &str) -> Result<Arc<Snapshot>, Problem> {
        let mut leases = self.leases();
        let lease = leases.get_mut(id).ok_or_else(ended)?;
        lease.used_at = Instant::now();
        Ok(lease.snapshot.clone())
    }

    async fn expire(self, id: String) {
        let started = Instant::now();
        let is_alive =
            |lease: &Lease| lease.used_at.elapsed() < IDLE_MAX && started.elapsed() < DURATION_MAX;
        while self.leases().get(&id).is_some_and(is_alive) {
            tokio::time::sleep(EXPIRY_CHECK_INTERVAL).await;
        }
        if self.leases().remove(&id).is_some() {
            tracing::warn!("backup {id} was given up, for its client fell silent or took too long");
        }
    }
}

fn ended() -> Problem {
    Problem::new(StatusCode::GONE, "that backup has ended or expired; begin another")
}

#[derive(Serialize, ToSchema)]
struct BegunBackup {
    id: String,
    /// The backup ends if no request names it for so long.
    idle_seconds: u64,
    /// The manifest, the segments' lengths, and the small files, private keys among them. Its form
    /// is for `consign backup` of the same release.
    #[schema(value_type = Object)]
    offer: Offer,
}

/// Begins a backup. The answer holds the configuration with its secrets, and the private keys.
///
/// Retention removes nothing until the backup ends.
#[utoipa::path(post, path = "/backups", responses((status = 201, description = "Begun", body = BegunBackup)))]
async fn begin_backup(
    State(app): Shared,
    Extension(backups): Extension<Backups>,
    Extension(caller): Caller,
) -> Result<impl IntoResponse, Problem> {
    let take = |app: &crate::app::App| {
        let _configuring = app.configuring.lock().unwrap_or_else(PoisonError::into_inner);
        Snapshot::take(&app.hub, &app.config_path).map_err(Problem::internal)
    };
    let (snapshot, offer) = app.blocking(take).await?;
    if backups.leases().len() >= BACKUPS_MAX {
        return Err(Problem::unavailable(format_args!(
            "{BACKUPS_MAX} backups are under way; wait until one ends"
        )));
    }
    let id = app.hub.new_id(None).to_string();
    let lease = Lease { snapshot: Arc::new(snapshot), used_at: Instant::now() };
    backups.leases().insert(id.clone(), lease);
    tokio::spawn(backups.expire(id.clone()));
    tracing::warn!(user = %caller.name, "backup {id} begun; it includes the secrets and private keys");
    let subject = id.clone();
    app.blocking(move |app| {
        let details = vec!["all messages, secrets and private keys".into()];
        app.audit.record(&caller.name, "backup_begun", &subject, details);
        Ok(())
    })
    .await?;
    let begun = BegunBackup { id, idle_seconds: IDLE_MAX.as_secs(), offer };
    Ok((StatusCode::CREATED, NO_STORE, Json(begun)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Piece {
    offset: Option<u64>,
    /// At most 4 MiB come in one answer.
    length: Option<u64>,
}

/// Reads part of a segment, named `{shard}-{segment}`, or of a blob.
#[utoipa::path(get, path = "/backups/{id}/files/{name}",
    params(("id" = String, Path), ("name" = String, Path), Piece),
    responses((status = 200, description = "The bytes", content_type = "application/octet-stream", body = Octets)))]
async fn read_backup_file(
    State(app): Shared,
    Extension(backups): Extension<Backups>,
    Path((id, name)): Path<(String, String)>,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let (Piece { offset, length }, snapshot) = (arguments.finish()?, backups.renew(&id)?);
    let (offset, length) = (offset.unwrap_or(0), length.unwrap_or(PIECE_BYTES_MAX));
    let bytes =
        app.blocking(move |_| snapshot.read(&name, offset, length).map_err(Problem::internal));
    Ok((NO_STORE, bytes.await?.ok_or_else(|| Problem::not_found("the backup has no such file"))?))
}

/// Keeps a backup from expiring.
#[utoipa::path(post, path = "/backups/{id}/renew", params(("id" = String, Path)),
    responses((status = 204, description = "Renewed")))]
async fn renew_backup(
    Extension(backups): Extension<Backups>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    backups.renew(&id).map(|_| StatusCode::NO_CONTENT)
}

/// Ends a backup, so that retention goes on.
#[utoipa::path(post, path = "/backups/{id}/end", params(("id" = String, Path)),
    responses((status = 204, description = "Ended")))]
async fn end_backup(
    Extension(backups): Extension<Backups>,
    Extension(caller): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    backups.leases().remove(&id).ok_or_else(ended)?;
    tracing::info!(user = %caller.name, "backup {id} ended");
    Ok(StatusCode::NO_CONTENT)
}
