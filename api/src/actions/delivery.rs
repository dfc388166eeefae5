//! Actions on one delivery, which a person has named.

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
use crate::messages::detail::Delivery;
use crate::problem::Problem;
use crate::values::{DeliveryId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct ActedDelivery {
    #[serde(flatten)]
    delivery: Delivery,
    #[serde(flatten)]
    effect: Effect,
}

type Answer = Result<Json<ActedDelivery>, Problem>;

async fn show(app: &App, DeliveryId(id): DeliveryId) -> Result<Delivery, Problem> {
    let message = app.message(id.message).await?;
    let missing = || Problem::not_found(format_args!("the message has no delivery {}", id.index));
    let delivery = message.state.deliveries.get(usize::from(id.index)).ok_or_else(missing)?;
    Delivery::of(&app.hub, id, delivery).await
}

async fn act(
    app: Arc<App>,
    user: Principal,
    id: DeliveryId,
    action: Action,
    manner: Manner,
) -> Answer {
    let changed = app.hub.act(id.0.message, manner.order(action, &user)).await?;
    let effect = Effect { changed, dry_run: manner.is_dry_run() };
    Ok(Json(ActedDelivery { delivery: show(&app, id).await?, effect }))
}

/// One delivery.
#[utoipa::path(get, path = "/deliveries/{id}", params(("id" = DeliveryId, Path)),
    responses((status = 200, description = "The delivery", body = Delivery)))]
pub(crate) async fn get_delivery(
    State(app): Shared,
    Path(id): Path<DeliveryId>,
) -> Result<Json<Delivery>, Problem> {
    show(&app, id).await.map(Json)
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub(crate) struct NextAttempt {
    /// Needed, in the body or in the query.
    next_attempt_at: Option<Time>,
}

/// Sets the time of a retrying delivery's next attempt.
#[utoipa::path(patch, path = "/deliveries/{id}", params(("id" = DeliveryId, Path), NextAttempt, Manner), request_body = NextAttempt,
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn patch_delivery(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    mut arguments: Arguments,
) -> Answer {
    let Some(Time(at)) = arguments.take::<NextAttempt>()?.next_attempt_at else {
        return Err(Problem::bad_request("give the time in `next_attempt_at`"));
    };
    Problem::if_past("next_attempt_at", at)?;
    act(app, user, id, Action::SetNextAttempt { delivery: id.0.index, at }, arguments.finish()?)
        .await
}

/// Sends it again, even if it is delivered, awaits a receipt, or was moved or discarded.
#[utoipa::path(post, path = "/deliveries/{id}/redeliver", params(("id" = DeliveryId, Path), Manner),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn redeliver_delivery(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    arguments: Arguments,
) -> Answer {
    act(app, user, id, Action::Redeliver(Selector::Named(id.0.index)), arguments.finish()?).await
}

/// Ends it, and hands the message to its target's exception target.
#[utoipa::path(post, path = "/deliveries/{id}/move", params(("id" = DeliveryId, Path), Destination, Manner),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn move_delivery(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    mut arguments: Arguments,
) -> Answer {
    let to = arguments.take::<Destination>()?.to_target.map(Into::into);
    act(app, user, id, Action::Move { which: Selector::Named(id.0.index), to }, arguments.finish()?)
        .await
}

/// Ends it. The message, its content and its history stay.
#[utoipa::path(post, path = "/deliveries/{id}/discard", params(("id" = DeliveryId, Path), Manner),
    responses((status = 200, description = "The delivery", body = ActedDelivery)))]
pub(crate) async fn discard_delivery(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<DeliveryId>,
    arguments: Arguments,
) -> Answer {
    act(app, user, id, Action::Discard(Selector::Named(id.0.index)), arguments.finish()?).await
}
