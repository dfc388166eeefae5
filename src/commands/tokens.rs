//! `consign tokens`.

use std::process::ExitCode;

use consign_answers::Token;
use jiff::Timestamp;
use serde_json::json;

use crate::client::output::{Column, Output, columns};
use crate::client::{Connection, time};

const COLUMNS: &[Column<Token>] = columns! {
    "NAME": name,
    "ROLE": role,
    "PARTNERS": partners,
    "MAILBOXES": mailboxes,
    "EXPIRES": expires_at,
    "LAST USED": last_used_at,
    "FROM": last_used_from,
};

/// List, make and revoke API tokens
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign tokens add retail-erp --role operator --partner tag:retail --mailbox erp --expires 90d
  consign tokens revoke retail-erp")]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them, as without a command
    List,
    /// Make one, and print its secret; that is not shown again
    Add {
        name: String,
        /// What it may do
        #[arg(long, value_parser = ["metrics", "viewer", "operator", "admin"])]
        role: String,
        /// Limit it to this partner, or with tag:NAME to those that have this tag; may be repeated
        #[arg(long, value_name = "NAME")]
        partner: Option<Vec<String>>,
        /// Limit it to this mailbox; may be repeated
        #[arg(long, value_name = "NAME")]
        mailbox: Option<Vec<String>>,
        /// When it ends: 90d (from now), 2027-01-31 (UTC), or an RFC 3339 time [default: never]
        #[arg(long, value_name = "TIME", value_parser = time::future)]
        expires: Option<Timestamp>,
    },
    /// End one, at once
    Revoke { name: String },
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    match command {
        None | Some(Command::List) => output.list(&client.get(&["tokens"]).json()?, COLUMNS)?,
        Some(Command::Add { name, role, partner, mailbox, expires }) => {
            let made = client.post(&["tokens"]).json_body::<Token>(&json!({
                "name": name,
                "role": role,
                "partners": partner,
                "mailboxes": mailbox,
                "expires_at": expires.map(|time| time.to_string()),
            }))?;
            output.show(&made.json, || made.token.clone().unwrap_or_default())?;
        }
        Some(Command::Revoke { name }) => {
            client.delete(&["tokens", &name]).send()?;
            eprintln!("The token is revoked");
        }
    }
    Ok(ExitCode::SUCCESS)
}
