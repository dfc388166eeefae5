//! The text in which `contains` looks for a part of a value.

use std::fmt::Write;

use consign_model::{DeliveryId, Facts, MessageId};

use crate::StateSummary;
use crate::message::searchable;

/// The ID and every value that `q` finds, one a line and in lower case.
pub fn search_text(id: MessageId, facts: &Facts, summary: &StateSummary) -> String {
    let mut text = String::with_capacity(256);
    // Writing to a string cannot fail.
    let _ = write!(text, "{id}");
    for value in searchable(facts).chain(summary.sent_message_ids.iter().map(String::as_str)) {
        text.push('\n');
        text.push_str(value);
    }
    folded(&text)
}

/// `str::to_lowercase` spells a sigma by its place in the word, which differs in a part of one.
fn folded(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.to_lowercase().replace('ς', "σ"),
    }
}

/// What to look for, without what people type or copy around it.
pub fn needle(typed: &str) -> String {
    let typed = typed.trim();
    let inner = typed.trim_matches(['…', '*', '"', '<', '>']);
    match inner.parse::<DeliveryId>() {
        Ok(delivery) => delivery.message.to_string(),
        Err(_) => folded(if inner.is_empty() { typed } else { inner }).replace('\n', " "),
    }
}
