//! What selects messages.

use std::str::FromStr;

use consign_answers::{AckStatus, CauseId, Direction, MessageId, Status, Time};
use serde::{Deserialize, Deserializer};
use utoipa::IntoParams;

use crate::error::Error;
use crate::validate::check_period;

/// Several values in one parameter, with commas between them.
fn commas<'de, D, T>(deserializer: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err = String>,
{
    let text = String::deserialize(deserializer)?;
    text.split(',')
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map(Some)
        .map_err(serde::de::Error::custom)
}

/// A message must meet every condition that is given.
#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct MessageFilter {
    /// Any of these.
    #[serde(default, deserialize_with = "commas")]
    #[param(style = Form, explode = false, min_items = 1)]
    pub status: Option<Vec<Status>>,
    pub direction: Option<Direction>,
    /// True for errors that nobody has dealt with, and what is not routed and not discarded.
    pub needs_attention: Option<bool>,
    /// Its EDI acknowledgement is any of these.
    #[serde(default, deserialize_with = "commas")]
    #[param(style = Form, explode = false, min_items = 1)]
    pub ack: Option<Vec<AckStatus>>,
    pub source: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    /// It has a delivery to this target.
    pub target: Option<String>,
    /// The whole name of any part.
    pub file_name: Option<String>,
    /// One that it came with or was sent under, with or without its angle brackets.
    pub as2_message_id: Option<String>,
    pub group: Option<String>,
    pub reference: Option<String>,
    pub document_type: Option<String>,
    /// Created at or after this time.
    pub since: Option<Time>,
    /// Created before this time.
    pub until: Option<Time>,
    /// A whole ID, file name, Message-ID, reference or EDI identifier, in any letter case.
    pub q: Option<String>,
    /// A part of any of those, in any letter case.
    pub contains: Option<String>,
    /// It has an open alert with this `cause`. An action then touches only that alert's delivery.
    pub cause: Option<CauseId>,
    /// Any of these.
    #[serde(default, deserialize_with = "commas")]
    #[param(style = Form, explode = false, min_items = 1, max_items = 1000)]
    pub ids: Option<Vec<MessageId>>,
}

impl MessageFilter {
    pub(crate) fn checked(self) -> Result<consign_search::Filter, Error> {
        check_period(self.since.map(|it| it.0), self.until.map(|it| it.0))?;
        if self.contains.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Error::in_field("contains", "is blank; give some text, or leave it out"));
        }
        Ok(consign_search::Filter {
            statuses: self.status.into_iter().flatten().map(|it| it.0).collect(),
            needs_attention: self.needs_attention,
            acks: self.ack.into_iter().flatten().map(|it| it.0).collect(),
            ids: self.ids.into_iter().flatten().map(|it| it.0).collect(),
            direction: self.direction.map(|it| it.0),
            source: self.source,
            from: self.from,
            to: self.to,
            group: self.group,
            target: self.target,
            file_name: self.file_name,
            as2_message_id: self.as2_message_id,
            reference: self.reference,
            document_type: self.document_type,
            since: self.since.map(|it| it.0),
            until: self.until.map(|it| it.0),
            q: self.q,
            contains: self.contains,
            cause: self.cause.map(|it| it.0),
            ..Default::default()
        })
    }
}
