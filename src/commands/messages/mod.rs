//! `consign messages`.

mod act;
mod correct;
mod filter;
mod payload;
mod show;
mod watch;

use std::process::ExitCode;

use consign_answers::{LinkedMessage, Message};

use self::act::{MessageAction, Selection};
use self::filter::Filter;
use crate::client::output::{Column, Output, columns};
use crate::client::{Connection, Paging};

const COLUMNS: &[Column<Message>] = columns! {
    "ID": id,
    "CREATED": created_at,
    "STATUS": status,
    "ATTENTION": needs_attention,
    "ACK": ack.ack,
    "FROM": from,
    "TO": to,
    "BYTES": size,
    "FILE": file_name,
};

/// Find, read and mend the messages of a running hub
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List messages, newest first
    #[command(after_long_help = "Examples:
  consign messages list --status error,stalled --since 12h
  consign messages list --ack overdue,rejected
  consign messages list -q PO1001")]
    List {
        #[command(flatten)]
        paging: Paging,
        #[command(flatten)]
        filter: Filter,
    },
    /// Show a message with its deliveries and history
    Show {
        id: String,
    },
    Payload(payload::Args),
    /// Try failed, retrying and stalled deliveries at once
    ///
    /// Each gets a fresh attempt budget. Targets that have the message already are skipped; to send
    /// to one again, use `consign deliveries redeliver`.
    #[command(after_long_help = "Examples:
  consign messages redeliver --status error --to acme --dry-run
  consign messages redeliver --status error --to acme --reason 'new certificate'")]
    Redeliver(Selection),
    /// Match the routes as they are now, and add the missing deliveries
    #[command(after_long_help = "Example:\n  consign messages redispatch --status not_routed")]
    Redispatch(Selection),
    /// End deliveries, and hand their messages to the exception target
    ///
    /// It takes a message's failed deliveries or, unless it is an error, all unfinished ones. The
    /// message stays an error, stops needing a person, and frees its queue.
    #[command(after_long_help = "Example:
  consign messages move --status error --target erp --to-target inbox")]
    Move {
        /// Another target than the exception_target
        #[arg(long, value_name = "NAME")]
        to_target: Option<String>,
        #[command(flatten)]
        selection: Selection,
    },
    /// End deliveries without delivering
    ///
    /// It takes a message's failed deliveries or, unless it is an error, all unfinished ones, and frees
    /// their queues. The message, its content and its history stay.
    #[command(after_long_help = "Example:
  consign messages discard --status error --group tests --reason 'test data'")]
    Discard(Selection),
    /// Close alerts about overdue and rejecting EDI acknowledgements
    ///
    /// For when the partner has confirmed by other means, or the document has been sent anew. The
    /// message's status and its `ack` stay as they are.
    #[command(after_long_help = "Example:
  consign messages close-ack --ack overdue --to acme --reason 'confirmed by phone'")]
    CloseAck(Selection),
    Correct(correct::Args),
    Watch(watch::Args),
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    match command {
        Command::List { paging, filter } => {
            output.list(&paging.fetch(filter.apply(client.get(&["messages"])))?, COLUMNS)?;
        }
        Command::Show { id } => {
            let message = client.get(&["messages", &id]).json::<LinkedMessage>()?;
            output.show(&message.json, || show::describe(&message))?;
        }
        Command::Payload(args) => payload::run(&client, args)?,
        Command::Correct(args) => output.item(&correct::run(&client, args)?, COLUMNS)?,
        Command::Watch(args) => watch::run(&client, args, output)?,
        Command::Redeliver(selection) => {
            return selection.run(&client, MessageAction::Redeliver, output);
        }
        Command::Redispatch(selection) => {
            return selection.run(&client, MessageAction::Redispatch, output);
        }
        Command::Discard(selection) => {
            return selection.run(&client, MessageAction::Discard, output);
        }
        Command::CloseAck(selection) => {
            return selection.run(&client, MessageAction::CloseAck, output);
        }
        Command::Move { to_target, selection } => {
            return selection.run(&client, MessageAction::Move(to_target), output);
        }
    }
    Ok(ExitCode::SUCCESS)
}
