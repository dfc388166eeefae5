//! One message as a page of text.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::client::output::{Column, align, cell, fields, items, printable, table};
use crate::commands::deliveries;

const FIELDS: &[&str] = &[
    "id",
    "status",
    "needs_attention",
    "direction",
    "source",
    "from",
    "to",
    "file_name",
    "content_type",
    "size",
    "as2_message_id",
    "group",
    "reference",
    "created_at",
    "created_by",
    "modified_at",
    "modified_by",
    "after",
    "repeat_of",
    "replaces",
    "replaced_by",
    "stages",
];
const PARTS: &[Column] = &[("FILE", "file_name"), ("TYPE", "content_type"), ("BYTES", "size")];
const ACKNOWLEDGEMENT: &[Column] =
    &[("TYPE", "document_type"), ("CONTROL NUMBER", "control_number"), ("RESULT", "result")];
const HISTORY: &[Column] = &[("TIME", "at"), ("USER", "user"), ("HISTORY", "text")];

pub fn describe(message: &Value) -> String {
    let groups = ["identifiers", "details"].into_iter().filter_map(|it| message[it].as_object());
    let row = |(name, value): (&String, _)| vec![printable(&name.replace('_', " ")), cell(value)];
    let mut sections = vec![fields(message, FIELDS), align(groups.flatten().map(row))];
    let allowed = items(&message["actions"]).iter().filter(|it| it["allowed"] == true);
    let verbs: BTreeSet<_> = allowed.map(|it| cell(&it["action"])).collect();
    let verbs = verbs.into_iter().collect::<Vec<_>>().join(", ");
    let next = json!({ "advice": message["advice"]["text"], "allowed": verbs });
    sections.push(fields(&next, &["advice", "allowed"]));
    if let parts @ [_, _, ..] = items(&message["parts"]) {
        sections.push(table(PARTS, parts));
    }
    for (name, heading) in
        [("acknowledges", "ACKNOWLEDGES"), ("acknowledgements", "ACKNOWLEDGED BY")]
    {
        if let links @ [_, ..] = items(&message[name]) {
            sections.push(table(&[&[(heading, "message_id")], ACKNOWLEDGEMENT].concat(), links));
        }
    }
    let owed_receipt = Some(&message["receipt_delivery"]).filter(|it| !it.is_null());
    sections
        .extend(items(&message["deliveries"]).iter().chain(owed_receipt).map(deliveries::describe));
    sections.push(table(HISTORY, items(&message["history"])));
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}
