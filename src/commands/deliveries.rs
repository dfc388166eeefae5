//! `consign deliveries`.

use std::process::ExitCode;

use consign_answers::Delivery;
use jiff::Timestamp;

use crate::client::action::ActionOptions;
use crate::client::output::{Output, field_list, fields};
use crate::client::{Connection, time};

/// Act on one delivery, which `consign messages show` names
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
    /// Show a delivery's state, attempts and last error
    Show { id: String },
    /// Send it again, even if it is delivered, awaits a receipt, or was moved or discarded
    Redeliver(Named),
    /// End it, and hand its message to the exception target
    Move {
        /// Another target than the exception_target
        #[arg(long, value_name = "NAME")]
        to_target: Option<String>,
        #[command(flatten)]
        named: Named,
    },
    /// End it without delivering; the message, its content and its history stay
    Discard(Named),
    /// Set the time of a retrying delivery's next attempt
    #[command(after_long_help = "Example:
  consign deliveries next-attempt ID 2h --reason 'maintenance until noon'")]
    NextAttempt {
        #[command(flatten)]
        named: Named,
        /// now, 2h (from now), 2026-01-31 (UTC), or an RFC 3339 time
        #[arg(value_parser = time::future)]
        time: Timestamp,
    },
}

#[derive(clap::Args)]
struct Named {
    /// The delivery
    id: String,
    #[command(flatten)]
    options: ActionOptions,
}

pub fn describe(delivery: &Delivery) -> String {
    field_list(fields!(delivery;
        id, target, partner, state, resolution, attempts, next_attempt_at, receipt_due_at, resend_at,
        wait.waiting_for, last_error, as2_message_id,
    ))
}

pub fn run(Args { command, output, connection }: Args) -> anyhow::Result<ExitCode> {
    let client = connection.client()?;
    let post = |named: &Named, action| client.post(&["deliveries", &named.id, action]);
    let (answer, text) = match command {
        Command::Show { id } => {
            let delivery = client.get(&["deliveries", &id]).json::<Delivery>()?;
            let text = describe(&delivery);
            (delivery.json, text)
        }
        Command::Redeliver(named) => {
            named.options.act(post(&named, "redeliver"), "queued again")?
        }
        Command::Discard(named) => named.options.act(post(&named, "discard"), "discarded")?,
        Command::Move { to_target, named } => {
            named.options.act(post(&named, "move").query("to_target", to_target), "moved")?
        }
        Command::NextAttempt { named, time } => {
            let call =
                client.patch(&["deliveries", &named.id]).query("next_attempt_at", Some(time));
            named.options.act(call, &format!("due at {time:.0}"))?
        }
    };
    output.show(&answer, || text)?;
    Ok(ExitCode::SUCCESS)
}
