//! The list of messages, its filters, and the counts.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::view::Message;
use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;
use crate::values::{CauseId, Direction, MessageId, Status, Time, commas};

/// A message must meet every condition that is given.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    /// Any of these.
    #[serde(default, deserialize_with = "commas")]
    #[param(style = Form, explode = false, min_items = 1)]
    status: Option<Vec<Status>>,
    direction: Option<Direction>,
    /// True for errors that nobody has dealt with, and what is not routed and not discarded.
    needs_attention: Option<bool>,
    source: Option<String>,
    from: Option<String>,
    to: Option<String>,
    /// It has a delivery to this target.
    target: Option<String>,
    /// The whole name of any part.
    file_name: Option<String>,
    /// One that it came with or was sent under, with or without its angle brackets.
    as2_message_id: Option<String>,
    group: Option<String>,
    reference: Option<String>,
    document_type: Option<String>,
    /// Created at or after this time.
    since: Option<Time>,
    /// Created before this time.
    until: Option<Time>,
    /// A whole ID, file name, Message-ID, reference or EDI identifier, in any letter case.
    q: Option<String>,
    /// A part of any of those, in any letter case.
    contains: Option<String>,
    /// It has an open alert with this `cause`. An action then touches only that alert's delivery.
    cause: Option<CauseId>,
    /// Any of these.
    #[serde(default, deserialize_with = "commas")]
    #[param(style = Form, explode = false, min_items = 1, max_items = 1000)]
    ids: Option<Vec<MessageId>>,
}

impl TryFrom<Filter> for consign_catalog::Filter {
    type Error = Problem;

    fn try_from(filter: Filter) -> Result<consign_catalog::Filter, Problem> {
        if filter.since.zip(filter.until).is_some_and(|(since, until)| until.0 < since.0) {
            return Err(Problem::at("until", "is before the start of the range; swap the two"));
        }
        if filter.contains.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Problem::at("contains", "is blank; give some text, or leave it out"));
        }
        Ok(consign_catalog::Filter {
            statuses: filter.status.into_iter().flatten().map(|it| it.0).collect(),
            needs_attention: filter.needs_attention,
            ids: filter.ids.into_iter().flatten().map(|it| it.0).collect(),
            direction: filter.direction.map(|it| it.0),
            source: filter.source,
            from: filter.from,
            to: filter.to,
            group: filter.group,
            target: filter.target,
            file_name: filter.file_name,
            as2_message_id: filter.as2_message_id,
            reference: filter.reference,
            document_type: filter.document_type,
            since: filter.since.map(|it| it.0),
            until: filter.until.map(|it| it.0),
            q: filter.q,
            contains: filter.contains,
            cause: filter.cause.map(|it| it.0),
        })
    }
}

/// Messages, newest first.
#[utoipa::path(get, path = "/messages", params(Filter, Paging),
    responses((status = 200, description = "One page", body = List<Message>)))]
pub(crate) async fn list_messages(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<Message>>, Problem> {
    let filter = arguments.take::<Filter>()?.try_into()?;
    let paging: Paging = arguments.finish()?;
    let (cursor, limit) = (paging.cursor()?, paging.limit()?);
    app.query(move |catalog| {
        let page = catalog.list(&filter, cursor, limit)?;
        let items = page.entries.iter().map(Message::from).collect();
        Ok(Json(List { items, next_cursor: page.next.map(|cursor| cursor.to_string()) }))
    })
    .await
}

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Summary {
    /// All nine statuses.
    statuses: BTreeMap<String, u64>,
    /// The same for each direction.
    directions: BTreeMap<String, BTreeMap<String, u64>>,
    /// How many messages need a person.
    needs_attention: u64,
    /// The same for each of the nine statuses.
    needs_attention_by_status: BTreeMap<String, u64>,
    total: u64,
}

/// How many messages there are in each status.
#[utoipa::path(get, path = "/summary", responses((status = 200, description = "The counts", body = Summary)))]
pub(crate) async fn get_summary(State(app): Shared) -> Result<Json<Summary>, Problem> {
    let mut summary = Summary::default();
    for count in app.query(|catalog| catalog.counts()).await? {
        let of_direction = summary.directions.entry(count.direction.to_string()).or_default();
        of_direction.insert(count.status.to_string(), count.messages);
        *summary.statuses.entry(count.status.to_string()).or_default() += count.messages;
        *summary.needs_attention_by_status.entry(count.status.to_string()).or_default() +=
            count.needing_attention;
        summary.needs_attention += count.needing_attention;
        summary.total += count.messages;
    }
    Ok(Json(summary))
}
