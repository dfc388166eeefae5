//! Listing and showing messages.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{LinkedMessage, List, Message, MessageId, Summary};
use consign_operations::Paging;
use consign_operations::messages::{self, MessageFilter};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

/// One message, with its deliveries, history, stages, EDI acknowledgements and allowed actions.
#[utoipa::path(get, path = "/messages/{id}", params(("id" = MessageId, Path)),
    responses((status = 200, description = "The message", body = LinkedMessage)))]
pub(crate) async fn get_message(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(MessageId(id)): Path<MessageId>,
) -> Result<Json<LinkedMessage>, Problem> {
    Ok(Json(messages::get_message(&ops, user, id).await?))
}

/// Messages, newest first.
#[utoipa::path(get, path = "/messages", params(MessageFilter, Paging),
    responses((status = 200, description = "One page", body = List<Message>)))]
pub(crate) async fn list_messages(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<Message>>, Problem> {
    let filter = arguments.take()?;
    let paging = arguments.finish()?;
    Ok(Json(messages::list_messages(&ops, filter, paging).await?))
}

/// How many messages there are in each status.
#[utoipa::path(get, path = "/summary", responses((status = 200, description = "The counts", body = Summary)))]
pub(crate) async fn get_summary(Scoped(ops): Scoped) -> Result<Json<Summary>, Problem> {
    Ok(Json(messages::get_summary(&ops).await?))
}
