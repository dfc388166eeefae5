//! The options that select messages.

use clap::builder::PossibleValuesParser;
use consign_model::{AckStatus, Status};
use jiff::Timestamp;

use crate::client::{Call, time};

fn statuses() -> PossibleValuesParser {
    PossibleValuesParser::new(Status::ALL.iter().map(|status| status.name()))
}

fn ack_statuses() -> PossibleValuesParser {
    PossibleValuesParser::new(AckStatus::ALL.iter().map(|status| status.name()))
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Filter")]
pub struct Filter {
    /// Any of these, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = statuses(), ignore_case = true)]
    status: Vec<String>,
    /// Errors and unrouted messages that nobody has dealt with; =false for all others
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    needs_attention: Option<bool>,
    /// Its EDI acknowledgement is any of these, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = ack_statuses(), ignore_case = true)]
    ack: Vec<String>,
    /// Which way it travels
    #[arg(long, value_parser = ["inbound", "outbound"], ignore_case = true)]
    direction: Option<String>,
    /// The source that took it in; `api` for those that were posted
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// The sender
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
    /// The recipient
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// It has a delivery to this target; an action then touches no other
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// The whole file name
    #[arg(long, value_name = "NAME")]
    file_name: Option<String>,
    /// The AS2 Message-ID
    #[arg(long, value_name = "ID")]
    as2_message_id: Option<String>,
    /// The message group
    #[arg(long)]
    group: Option<String>,
    /// The reference that it was sent with
    #[arg(long, value_name = "TEXT")]
    reference: Option<String>,
    /// Such as 850 or ORDERS
    #[arg(long, value_name = "TYPE")]
    document_type: Option<String>,
    /// Created at or after this: 2h (ago), 2026-01-31 (UTC), or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    since: Option<Timestamp>,
    /// Created before this
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    until: Option<Timestamp>,
    /// Any identifier: an ID, a file name, a reference, an order or control number
    #[arg(long, short = 'q', alias = "q", value_name = "TEXT")]
    search: Option<String>,
    /// A part of any of those, or the short ID that the console prints
    #[arg(long, value_name = "TEXT")]
    contains: Option<String>,
    /// It has an open alert with this cause, as `consign alerts groups` lists them
    #[arg(long, value_name = "ID")]
    cause: Option<String>,
}

impl Filter {
    pub fn apply<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query(
            "status",
            (!self.status.is_empty()).then(|| self.status.join(",").to_lowercase()),
        )
        .query("needs_attention", self.needs_attention)
        .query("ack", (!self.ack.is_empty()).then(|| self.ack.join(",").to_lowercase()))
        .query("direction", self.direction.as_deref().map(str::to_lowercase))
        .query("source", self.source.as_ref())
        .query("from", self.from.as_ref())
        .query("to", self.to.as_ref())
        .query("target", self.target.as_ref())
        .query("file_name", self.file_name.as_ref())
        .query("as2_message_id", self.as2_message_id.as_ref())
        .query("group", self.group.as_ref())
        .query("reference", self.reference.as_ref())
        .query("document_type", self.document_type.as_ref())
        .query("since", self.since)
        .query("until", self.until)
        .query("q", self.search.as_ref())
        .query("contains", self.contains.as_ref())
        .query("cause", self.cause.as_ref())
    }

    /// `--target` does not count: with IDs it chooses among a message's deliveries.
    pub fn selects_messages(&self) -> bool {
        *self != Filter { target: self.target.clone(), ..Filter::default() }
    }

    pub fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }
}
