//! Actions on one message or delivery.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{ActedDelivery, ActedMessage, Delivery, DeliveryId, MessageId, Time};
use consign_hub::{Action, Selector};
use consign_operations::actions::{self, ActionOptions};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Destination {
    /// The target to hand the message to, in place of the `exception_target`.
    pub to_target: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct DeliveryChoice {
    /// Only this delivery, whatever its state: its ID, or its number within the message.
    delivery: Option<String>,
    /// Only the delivery to this target, if the action suits it.
    target: Option<String>,
}

impl DeliveryChoice {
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

/// Tries the failed, retrying and stalled deliveries at once, with a fresh attempt budget.
#[utoipa::path(post, path = "/messages/{id}/redeliver", params(("id" = MessageId, Path), DeliveryChoice, ActionOptions),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn redeliver_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Result<Json<ActedMessage>, Problem> {
    let action = Action::Redeliver(arguments.take::<DeliveryChoice>()?.selector(id)?);
    Ok(Json(actions::act_on_message(&ops, user, id, action, arguments.finish()?).await?))
}

/// Matches the routes as they are now, and adds the deliveries that are missing.
#[utoipa::path(post, path = "/messages/{id}/redispatch", params(("id" = MessageId, Path), ActionOptions),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn redispatch_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    arguments: Arguments,
) -> Result<Json<ActedMessage>, Problem> {
    Ok(Json(
        actions::act_on_message(&ops, user, id, Action::Redispatch, arguments.finish()?).await?,
    ))
}

/// Moves the failed deliveries or, unless the message is an error, all unfinished ones.
#[utoipa::path(post, path = "/messages/{id}/move", params(("id" = MessageId, Path), DeliveryChoice, Destination, ActionOptions),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn move_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Result<Json<ActedMessage>, Problem> {
    let which = arguments.take::<DeliveryChoice>()?.selector(id)?;
    let to = arguments.take::<Destination>()?.to_target.map(Into::into);
    Ok(Json(
        actions::act_on_message(&ops, user, id, Action::Move { which, to }, arguments.finish()?)
            .await?,
    ))
}

/// Discards the failed deliveries or, unless the message is an error, all unfinished ones.
///
/// A message that is not routed or could not be taken in stops needing a person. The content and
/// the history stay.
#[utoipa::path(post, path = "/messages/{id}/discard", params(("id" = MessageId, Path), DeliveryChoice, ActionOptions),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn discard_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Result<Json<ActedMessage>, Problem> {
    let action = Action::Discard(arguments.take::<DeliveryChoice>()?.selector(id)?);
    Ok(Json(actions::act_on_message(&ops, user, id, action, arguments.finish()?).await?))
}

/// Closes the alert about an overdue or rejecting EDI acknowledgement.
///
/// The message's `status` and `ack` stay as they are.
#[utoipa::path(post, path = "/messages/{id}/close-ack", params(("id" = MessageId, Path), DeliveryChoice, ActionOptions),
    responses((status = 200, description = "The message", body = ActedMessage)))]
pub(crate) async fn close_ack(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<MessageId>,
    mut arguments: Arguments,
) -> Result<Json<ActedMessage>, Problem> {
    let action = Action::CloseAck(arguments.take::<DeliveryChoice>()?.selector(id)?);
    Ok(Json(actions::act_on_message(&ops, user, id, action, arguments.finish()?).await?))
}

/// One delivery.
#[utoipa::path(get, path = "/deliveries/{id}", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)))]
pub(crate) async fn get_delivery(
    Scoped(ops): Scoped,
    Path(id): Path<DeliveryId>,
) -> Result<Json<Delivery>, Problem> {
    Ok(Json(actions::get_delivery(&ops, id).await?))
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub(crate) struct NextAttempt {
    /// Needed, in the body or in the query.
    next_attempt_at: Option<Time>,
}

/// Sets the time of a retrying delivery's next attempt.
#[utoipa::path(patch, path = "/deliveries/{id}", params(("id" = DeliveryId, Path), NextAttempt, ActionOptions), request_body = NextAttempt,
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn patch_delivery(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    mut arguments: Arguments,
) -> Result<Json<ActedDelivery>, Problem> {
    let Some(Time(at)) = arguments.take::<NextAttempt>()?.next_attempt_at else {
        return Err(Problem::bad_request("give the time in `next_attempt_at`"));
    };

    Ok(Json(
        actions::act_on_delivery(
            &ops,
            user,
            id,
            Action::SetNextAttempt { delivery: id.0.index, at },
            arguments.finish()?,
        )
        .await?,
    ))
}

/// Sends it again, even if it is delivered, awaits a receipt, or was moved or discarded.
#[utoipa::path(post, path = "/deliveries/{id}/redeliver", params(("id" = DeliveryId, Path), ActionOptions),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn redeliver_delivery(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    arguments: Arguments,
) -> Result<Json<ActedDelivery>, Problem> {
    Ok(Json(
        actions::act_on_delivery(
            &ops,
            user,
            id,
            Action::Redeliver(Selector::Named(id.0.index)),
            arguments.finish()?,
        )
        .await?,
    ))
}

/// Ends it, and hands the message to its target's exception target.
#[utoipa::path(post, path = "/deliveries/{id}/move", params(("id" = DeliveryId, Path), Destination, ActionOptions),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn move_delivery(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    mut arguments: Arguments,
) -> Result<Json<ActedDelivery>, Problem> {
    let to = arguments.take::<Destination>()?.to_target.map(Into::into);
    Ok(Json(
        actions::act_on_delivery(
            &ops,
            user,
            id,
            Action::Move { which: Selector::Named(id.0.index), to },
            arguments.finish()?,
        )
        .await?,
    ))
}

/// Ends it. The message, its content and its history stay.
#[utoipa::path(post, path = "/deliveries/{id}/discard", params(("id" = DeliveryId, Path), ActionOptions),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn discard_delivery(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    arguments: Arguments,
) -> Result<Json<ActedDelivery>, Problem> {
    Ok(Json(
        actions::act_on_delivery(
            &ops,
            user,
            id,
            Action::Discard(Selector::Named(id.0.index)),
            arguments.finish()?,
        )
        .await?,
    ))
}
