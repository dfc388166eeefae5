//! What a restore holds back, and releasing it.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_runtime::Held;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::List;
use crate::auth::Caller;
use crate::problem::Problem;

#[derive(Serialize, ToSchema)]
pub(crate) struct Hold {
    /// `target:NAME`, `poller:NAME`, `receipts` or `notices`.
    id: String,
    /// `target`, `poller`, `receipts` or `notices`.
    kind: &'static str,
    /// The target's or the poller's.
    name: Option<String>,
    /// What happens once it is released.
    effect: &'static str,
}

impl From<Held> for Hold {
    fn from(held: Held) -> Hold {
        let id = held.to_string();
        let (kind, name, effect) = match held {
            Held::Target(name) => {
                ("target", Some(name), "delivers what waits, which the old hub may have delivered")
            }
            Held::Poller(name) => ("poller", Some(name), "takes the files out of its directory"),
            Held::Receipts => ("receipts", None, "posts the asynchronous receipts that are owed"),
            Held::Notices => ("notices", None, "sends alerts by mail and to the webhook"),
        };
        Hold { id, kind, name, effect }
    }
}

/// What is held since a restore. Empty on any other hub.
#[utoipa::path(get, path = "/holds", responses((status = 200, description = "What is held", body = List<Hold>)))]
pub(crate) async fn list_holds(State(app): Shared) -> Json<List<Hold>> {
    Json(app.hub.held().into_iter().map(Hold::from).collect())
}

/// Releases one hold, or with `all` every one. A service that is stopped or disabled stays so.
#[utoipa::path(post, path = "/holds/{id}/release", params(("id" = String, Path)),
    responses((status = 200, description = "What this call has released", body = List<Hold>)))]
pub(crate) async fn release_hold(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<List<Hold>>, Problem> {
    let wanted = (id != "all").then(|| id.parse::<Held>()).transpose().map_err(|()| {
        Problem::not_found(format_args!(
            "there is no hold `{id}`; give target:NAME, poller:NAME, receipts, notices or all"
        ))
    })?;
    app.blocking(move |app| {
        let released = app.hub.release(wanted.as_ref())?;
        if !released.is_empty() {
            let details = released.iter().map(Held::to_string).collect();
            app.audit.record(&user.name, "hold_released", &id, details);
        }
        Ok(Json(released.into_iter().map(Hold::from).collect()))
    })
    .await
}
