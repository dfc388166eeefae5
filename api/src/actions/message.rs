//! Actions on one message.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_runtime::{Action, Selector};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Destination, Effect, Manner};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::{Caller, Principal};
use crate::messages::detail::MessageDetail;
use crate::problem::Problem;
use crate::values::{DeliveryId, MessageId};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Which {
    /// Only this delivery, whatever its state: its ID, or its number within the message.
    delivery: Option<String>,
    /// Only the delivery to this target, if the action suits it.
    target: Option<String>,
}

impl Which {
    fn selector(self, MessageId(message): MessageId) -> Result<Selector, Problem> {
        match (self.delivery, self.target) {
            (None, None) => Ok(Selector::All),
            (None, Some(target)) => Ok(Selector::Target(target.into())),
            (Some(_), Some(_)) => {
                Err(Problem::bad_request("give `delivery` or `target`, not both"))
            }
            (Some(text), None) => match (text.parse(), text.parse()) {
                (Ok(index), _) => Ok(Selector::Named(index)),
                (_, Ok(DeliveryId(id))) if id.message == message => Ok(Selector::Named(id.index)),
                _ => Err(Problem::not_found(format_args!(
                    "the message has no delivery `{text}`; give the `id` of one of its `deliveries`"
                ))),
            },
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ActedMessage {
    #[serde(flatten)]
    message: MessageDetail,
    #[serde(flatten)]
    effect: Effect,
}

type Answer = Result<Json<ActedMessage>, Problem>;

async fn act(
    app: Arc<App>,
    user: Principal,
    MessageId(id): MessageId,
    action: Action,
    manner: Manner,
) -> Answer {
    let changed = app.hub.act(id, manner.order(action, &user)).await?;
    let effect = Effect { changed, dry_run: manner.is_dry_run() };
    Ok(Json(ActedMessage { message: app.detail(id).await?.0, effect }))
}

/// Tries the failed, retrying and stalled deliveries at once, with a fresh attempt budget.
#[utoipa::path(post, path = "/messages/{id}/redeliver", params(("id" = MessageId, Path), Which, Manner),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn redeliver_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Answer {
    let action = Action::Redeliver(arguments.take::<Which>()?.selector(id)?);
    act(app, user, id, action, arguments.finish()?).await
}

/// Matches the routes as they are now, and adds the deliveries that are missing.
#[utoipa::path(post, path = "/messages/{id}/redispatch", params(("id" = MessageId, Path), Manner),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn redispatch_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    arguments: Arguments,
) -> Answer {
    act(app, user, id, Action::Redispatch, arguments.finish()?).await
}

/// Moves the failed deliveries or, unless the message is an error, all unfinished ones.
#[utoipa::path(post, path = "/messages/{id}/move", params(("id" = MessageId, Path), Which, Destination, Manner),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn move_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Answer {
    let which = arguments.take::<Which>()?.selector(id)?;
    let to = arguments.take::<Destination>()?.to_target.map(Into::into);
    act(app, user, id, Action::Move { which, to }, arguments.finish()?).await
}

/// Discards the failed deliveries or, unless the message is an error, all unfinished ones.
///
/// A message that is not routed or could not be taken in stops needing a person. The content and
/// the history stay.
#[utoipa::path(post, path = "/messages/{id}/discard", params(("id" = MessageId, Path), Which, Manner),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn discard_message(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Answer {
    let action = Action::Discard(arguments.take::<Which>()?.selector(id)?);
    act(app, user, id, action, arguments.finish()?).await
}
