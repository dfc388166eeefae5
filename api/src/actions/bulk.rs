//! Actions on all that a filter selects.

use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use consign_log::MessageId;
use consign_runtime::{Action, Selector};
use serde::Deserialize;
use utoipa::IntoParams;

use super::paced::{Pace, Run, Step, Tally};
use super::{Destination, Manner};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::{Caller, Principal};
use crate::messages::list::Filter;
use crate::problem::Problem;

const SELECTED_MAX: usize = 2_000_000;
const PAGE_MESSAGES: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Everything {
    /// Must be true if nothing else selects.
    pub all: Option<bool>,
}

type Answer = Result<Json<Tally>, Problem>;

async fn act(
    app: Arc<App>,
    user: Principal,
    mut arguments: Arguments,
    action: impl FnOnce(Selector) -> Action,
) -> Answer {
    let filter = consign_catalog::Filter::from(arguments.take::<Filter>()?);
    let is_all = arguments.take::<Everything>()?.all == Some(true);
    let run = Run::new(app.clone(), user, arguments.take()?, arguments.finish()?)?;
    if filter == consign_catalog::Filter::default() && !is_all {
        return Err(Problem::bad_request(
            "give a filter, such as status=error, or all=true for every message",
        ));
    }
    let step = Step::Act(action(
        filter.target.as_ref().map_or(Selector::All, |it| Selector::Target(it.into())),
    ));
    let newest_first = select(&app, filter).await?;
    run.take(newest_first.into_iter().rev().map(move |id| (id, step.clone()))).await.map(Json)
}

/// The selection is fixed before the first action, so nothing that an action causes can extend it.
async fn select(
    app: &Arc<App>,
    filter: consign_catalog::Filter,
) -> Result<Vec<MessageId>, Problem> {
    let (filter, mut ids, mut cursor) = (Arc::new(filter), Vec::new(), None);
    while ids.len() <= SELECTED_MAX {
        let filter = filter.clone();
        let page = app.query(move |catalog| catalog.list(&filter, cursor, PAGE_MESSAGES)).await?;
        ids.extend(page.entries.iter().map(|entry| entry.id));
        cursor = page.next;
        if cursor.is_none() {
            return Ok(ids);
        }
    }
    Err(Problem::unprocessable(format_args!(
        "the filter selects more than {SELECTED_MAX} messages; narrow it, for example with `since` and `until`"
    )))
}

/// Redelivers the failed, retrying and stalled deliveries of the selected messages.
#[utoipa::path(post, path = "/messages/redeliver", params(Filter, Everything, Manner, Pace),
    responses((status = 200, description = "What was done", body = Tally)))]
pub(crate) async fn redeliver_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Answer {
    act(app, user, arguments, Action::Redeliver).await
}

/// Redispatches the selected messages, oldest first.
#[utoipa::path(post, path = "/messages/redispatch", params(Filter, Everything, Manner, Pace),
    responses((status = 200, description = "What was done", body = Tally)))]
pub(crate) async fn redispatch_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Answer {
    act(app, user, arguments, |_| Action::Redispatch).await
}

/// Moves each selected message's failed deliveries or, if it has none, its unfinished ones.
#[utoipa::path(post, path = "/messages/move", params(Filter, Everything, Destination, Manner, Pace),
    responses((status = 200, description = "What was done", body = Tally)))]
pub(crate) async fn move_messages(
    State(app): Shared,
    Extension(user): Caller,
    mut arguments: Arguments,
) -> Answer {
    let to = arguments.take::<Destination>()?.to_target.map(Into::into);
    act(app, user, arguments, |which| Action::Move { which, to }).await
}

/// Discards each selected message's failed deliveries or, if it has none, its unfinished ones.
#[utoipa::path(post, path = "/messages/discard", params(Filter, Everything, Manner, Pace),
    responses((status = 200, description = "What was done", body = Tally)))]
pub(crate) async fn discard_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Answer {
    act(app, user, arguments, Action::Discard).await
}
