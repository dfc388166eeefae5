//! What all actions share, and how one runs on many messages.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::Value;

use super::output::{Output, cell, items};
use super::{Call, progress};

/// The hub answers a bulk action only at its end.
const BULK_WAIT_MAX: Duration = Duration::from_hours(24);

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Manner {
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Go ahead although the partner could get a second copy
    #[arg(long)]
    confirm: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Manner {
    fn describe<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query("reason", self.reason.as_ref()).flag("confirm", self.confirm)
    }

    /// Acts on one message or delivery, which the answer shows. `verb` is like `discarded`.
    pub fn act(&self, call: Call, verb: &str) -> anyhow::Result<(Value, String)> {
        let answer = self.describe(call).flag("dry_run", self.dry_run).json()?;
        let id = cell(&answer["id"]);
        let sentence = match (answer["changed"] == true, self.dry_run) {
            (false, _) => format!("{id}: there is nothing to change"),
            (true, true) => format!("{id} would be {verb}"),
            (true, false) => format!("{id} is {verb}"),
        };
        Ok((answer, sentence))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Bulk {
    /// Do not ask after the count, which happens only on a terminal
    #[arg(long, short)]
    yes: bool,
    /// Messages a second, at most [default: 2000]
    #[arg(long, value_name = "N")]
    rate: Option<u32>,
}

impl Bulk {
    /// Counts with a dry run, asks if a person is there, and then acts.
    pub fn act(
        &self,
        call: Call,
        verb: &str,
        manner: &Manner,
        output: Output,
    ) -> anyhow::Result<()> {
        let call = manner.describe(call).query("rate", self.rate).patience(BULK_WAIT_MAX);
        let spinner = progress::spinner("counting");
        let mut tally = call.clone().flag("dry_run", true).json()?;
        drop(spinner);
        if !manner.dry_run {
            if tally["count"] != 0 {
                eprintln!("{}", headline(&tally, verb));
                ensure!(self.is_agreed()?, "nothing was changed");
                let _spinner = progress::spinner("working; the hub goes on even if you interrupt");
                tally = call.json().context("the action may be partly done")?;
            }
            tally["dry_run"] = false.into();
        }
        Ok(output.show(&tally, || describe(&tally, verb))?)
    }

    fn is_agreed(&self) -> io::Result<bool> {
        if self.yes || !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            return Ok(true);
        }
        eprint!("Go ahead? [y/N] ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

fn headline(tally: &Value, verb: &str) -> String {
    let tense = if tally["dry_run"] == true { "would be " } else { "" };
    format!("{} of {} selected {tense}{verb}", cell(&tally["count"]), cell(&tally["matched"]))
}

fn describe(tally: &Value, verb: &str) -> String {
    let mut lines = vec![headline(tally, verb)];
    if tally["skipped"] != 0 {
        lines.push(format!("{} left alone, such as:", cell(&tally["skipped"])));
    }
    for example in items(&tally["skipped_examples"]) {
        lines.push(format!("  {}  {}", cell(&example["message_id"]), cell(&example["detail"])));
    }
    if tally["needs_confirmation"] != 0 {
        lines.push(format!("--confirm would include {}", cell(&tally["needs_confirmation"])));
    }
    lines.join("\n")
}
