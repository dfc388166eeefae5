//! Compares what arrived, on both sides, with what was sent.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use consign_answers::{List, Message};
use consign_model::Status;

use super::site::Site;
use crate::client::output::print;
use crate::commands::demo::documents::Document;
use crate::commands::demo::process::Hub;
use crate::commands::demo::wait::wait_for;

/// The API's largest page. The demo's waits are too short for more trades than that.
const MESSAGES_MAX: usize = 1000;

pub fn nothing_is_lost_or_doubled(
    site: &Site,
    orders: &[Document],
    acknowledgements: &[Document],
) -> anyhow::Result<()> {
    let supplier = &site.supplier;
    // The senders come first: until they are done, more can arrive.
    expect_messages(supplier, "outbound", acknowledgements)?;
    for node in &site.nodes {
        expect_messages(&node.hub, "outbound", orders)?;
        expect_messages(&node.hub, "inbound", acknowledgements)?;
    }
    let arrived = expect_messages(supplier, "inbound", orders)?;
    ensure!(
        arrived.iter().eq(orders.iter().map(|order| &order.file_name)),
        "the orders reached acme in another sequence than they were accepted in"
    );
    expect_files(&supplier.directory.join("inbox"), orders)?;
    expect_files(&site.inbox(), acknowledgements)?;
    Ok(print(&format!(
        "\nNothing was lost or doubled:\n  \
         acme has each of the {} orders once, unchanged and in sequence\n  \
         the cluster's inbox has each of the {} acknowledgements once, unchanged\n  \
         every node lists each of them once, as delivered",
        orders.len(),
        acknowledgements.len()
    ))?)
}

/// Waits until all the hub's messages of that direction are delivered, and checks that there is one
/// for each document. Returns their file names, oldest first.
fn expect_messages(hub: &Hub, direction: &str, sent: &[Document]) -> anyhow::Result<Vec<String>> {
    let list = hub.client.get(&["messages"]).query("direction", Some(direction));
    let list = list.query("limit", Some(MESSAGES_MAX));
    let messages = wait_for(&format!("{} to deliver its {direction} messages", hub.url), || {
        let mut messages = list.clone().json::<List<Message>>()?.value.items;
        // A request that the kill has interrupted goes again, and is refused as a repeat.
        messages.retain(|it| it.status.0 != Status::Refused);
        Ok(messages.iter().all(|it| it.status.0 == Status::Delivered).then_some(messages))
    })?;
    let names: Vec<_> = messages.into_iter().rev().filter_map(|it| it.file_name).collect();
    expect_each_once(&names, sent).with_context(|| format!("among the messages of {}", hub.url))?;
    Ok(names)
}

fn expect_files(inbox: &Path, sent: &[Document]) -> anyhow::Result<()> {
    let mut names = Vec::new();
    for entry in fs::read_dir(inbox)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    // Hidden files are the hub's own.
    names.retain(|name| !name.starts_with('.'));
    expect_each_once(&names, sent).with_context(|| format!("in {}", inbox.display()))?;
    for Document { file_name, text, .. } in sent {
        let is_unchanged = fs::read(inbox.join(file_name))? == text.as_bytes();
        ensure!(is_unchanged, "{file_name} arrived with other content");
    }
    Ok(())
}

fn expect_each_once(names: &[String], sent: &[Document]) -> anyhow::Result<()> {
    for Document { file_name, .. } in sent {
        let count = names.iter().filter(|name| *name == file_name).count();
        ensure!(count == 1, "{file_name} is there {count} times");
    }
    ensure!(names.len() == sent.len(), "{} were sent, and {} are there", sent.len(), names.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::demo::documents::x12_order;

    #[test]
    fn a_missing_a_repeated_and_an_extra_document_are_each_found() {
        let sent = [x12_order("acme", 1), x12_order("acme", 2)];
        let [one, two] = sent.each_ref().map(|it| it.file_name.as_str());
        for (names, is_right) in [
            (vec![two, one], true),
            (vec![one], false),
            (vec![one, one], false),
            (vec![one, two, "copy"], false),
        ] {
            let names: Vec<_> = names.into_iter().map(String::from).collect();
            assert_eq!(expect_each_once(&names, &sent).is_ok(), is_right, "{names:?}");
        }
    }
}
