//! `consign audit`.

use std::io;
use std::net::IpAddr;
use std::process::ExitCode;

use consign_answers::AuditEntry;
use jiff::Timestamp;

use crate::client::output::{Column, Output, columns};
use crate::client::{Connection, Paging, time};

const COLUMNS: &[Column<AuditEntry>] = columns! {
    "TIME": at,
    "USER": user,
    "ADDRESS": address,
    "ACTION": action,
    "SUBJECT": subject,
    "DETAILS": details,
};

/// List who has logged in, read or changed what, newest first
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign audit --action login_failed --since 24h
  consign audit --kind read --contains acme --csv > reads.csv")]
pub struct Args {
    /// Only entries of this kind
    #[arg(long, value_parser = ["change", "login", "read"])]
    kind: Option<String>,
    /// Only this user's; a token is token:NAME
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only this action, such as content_read
    #[arg(long, value_name = "NAME")]
    action: Option<String>,
    /// Only those about this, such as a message's ID
    #[arg(long, value_name = "TEXT")]
    subject: Option<String>,
    /// Only those of the client with this IP address
    #[arg(long, value_name = "IP")]
    address: Option<IpAddr>,
    /// Only those with this in the user, the action, the subject or a detail
    #[arg(long, value_name = "TEXT")]
    contains: Option<String>,
    /// At or after this: 30d (ago), 2026-01-31 (UTC), or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    since: Option<Timestamp>,
    /// Before this
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    until: Option<Timestamp>,
    /// Print all that are selected as CSV, for a spreadsheet
    #[arg(long, conflicts_with_all = ["json", "limit", "cursor"])]
    csv: bool,
    #[command(flatten)]
    paging: Paging,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.client()?;
    let call = client
        .get(&[if args.csv { "audit.csv" } else { "audit" }])
        .query("kind", args.kind)
        .query("user", args.user)
        .query("action", args.action)
        .query("subject", args.subject)
        .query("address", args.address)
        .query("contains", args.contains)
        .query("since", args.since)
        .query("until", args.until);
    match args.csv {
        true => _ = io::copy(&mut call.open()?.into_body().into_reader(), &mut io::stdout())?,
        false => args.output.list(&args.paging.fetch(call)?, COLUMNS)?,
    }
    Ok(ExitCode::SUCCESS)
}
