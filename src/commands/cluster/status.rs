//! `consign cluster status`.

use std::process::ExitCode;

use consign_answers::{ClusterStatus, Node};

use crate::client::output::{Column, Output, cell, printable, table};
use crate::client::{Answer, Client, Connection};

/// A hub can have a queue for each of thousands of partners.
const LEASES_SHOWN_MAX: usize = 6;

const COLUMNS: &[Column<Node>] = &[
    ("NODE", |node| cell(&node.name)),
    ("STATE", |node| cell(&node.state)),
    ("VERSION", |node| cell(&node.version)),
    ("STARTED", |node| cell(&node.started_at)),
    ("LAST SEEN", |node| cell(&node.last_seen_at)),
    ("LEASES", leases),
];

/// List the nodes with their leases, and say whether the database has a synchronous standby
///
/// Any node answers for the whole cluster, also while the database is away.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(Args { output, connection }: Args) -> anyhow::Result<ExitCode> {
    show(&connection.client()?, output)?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn show(client: &Client, output: Output) -> anyhow::Result<()> {
    let status: Answer<ClusterStatus> = client.get(&["cluster"]).json()?;
    Ok(output.show(&status.json, || describe(&status))?)
}

fn leases(node: &Node) -> String {
    match node.leases.split_at_checked(LEASES_SHOWN_MAX) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", cell(&shown), rest.len())
        }
        _ => cell(&node.leases),
    }
}

fn describe(status: &ClusterStatus) -> String {
    let Some(node) = status.node.as_deref().map(printable) else {
        return "This hub is not part of a cluster; it keeps its messages in its data directory."
            .into();
    };
    let mut lines = vec![table(COLUMNS, &status.nodes)];
    lines.push(match &status.database_trouble {
        Some(trouble) => format!(
            "Node {node} cannot use the database, so the list is as it last read it: {}",
            printable(trouble)
        ),
        None if status.synchronous_standby => {
            "Commits wait for a synchronous standby of the database.".into()
        }
        None => "The database has no synchronous standby: if its server is lost, so may be \
                 messages that were acknowledged."
            .into(),
    });
    if let Some(trouble) = &status.blob_trouble {
        lines.push(format!("Node {node} cannot use the store of blobs: {}", printable(trouble)));
    }
    lines.join("\n")
}
