//! One message as a page of text.

use std::collections::BTreeSet;

use consign_answers::{Acknowledgement, HistoryLine, LinkedMessage, MessagePart};
use serde_json::json;

use crate::client::output::{Column, align, cell, columns, field_list, fields, printable, table};
use crate::commands::deliveries;

const PARTS: &[Column<MessagePart>] = columns! {
    "FILE": file_name,
    "TYPE": content_type,
    "BYTES": size,
};
const ACKNOWLEDGEMENT: &[Column<Acknowledgement>] = columns! {
    "TYPE": document_type,
    "CONTROL NUMBER": control_number,
    "RESULT": result,
};
const HISTORY: &[Column<HistoryLine>] = columns! { "TIME": at, "USER": user, "HISTORY": text };

pub fn describe(linked: &LinkedMessage) -> String {
    let LinkedMessage { detail, acknowledgements, advice, actions } = linked;
    let message = &detail.message;
    let own = fields!(message;
        id, status, needs_attention, direction, source, from, to, file_name, content_type, size,
        as2_message_id, group, reference, created_at, created_by, modified_at, modified_by, after,
        repeat_of, replaces, replaced_by,
    );
    let row = |name: &str, cell| vec![printable(&name.replace('_', " ")), cell];
    let identifiers = message.identifiers.iter().map(|(name, values)| row(name, cell(values)));
    let details = message.details.iter().map(|(name, value)| row(name, cell(value)));
    let allowed = actions.iter().filter(|action| action.allowed);
    let allowed: BTreeSet<_> = allowed.map(|allowed| cell(&allowed.action)).collect();
    let mut sections = vec![
        field_list(own.into_iter().chain(fields!(detail; stages))),
        align(identifiers.chain(details)),
        field_list([("advice", json!(advice.text)), ("allowed", json!(allowed))]),
    ];
    if message.ack.ack.is_some() {
        sections.push(field_list(fields!(message.ack;
            ack, ack_partner, ack_due_at, ack_answered_at, ack_closed_by, ack_closed_at,
        )));
        sections.push(align(message.ack.ack_faults.iter().map(|it| row("fault", cell(it)))));
    }
    if message.parts.len() > 1 {
        sections.push(table(PARTS, &message.parts));
    }
    for (heading, links) in [
        ("ACKNOWLEDGES", &acknowledgements.acknowledges),
        ("ACKNOWLEDGED BY", &acknowledgements.acknowledgements),
    ] {
        if let Some(links @ [_, ..]) = links.as_deref() {
            let other: Column<Acknowledgement> = (heading, |link| cell(&link.message_id));
            sections.push(table(&[&[other], ACKNOWLEDGEMENT].concat(), links));
        }
    }
    sections
        .extend(detail.deliveries.iter().chain(&detail.receipt_delivery).map(deliveries::describe));
    sections.push(table(HISTORY, &detail.history));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}
