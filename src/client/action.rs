//! What all actions share, and how one runs on many messages.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::ensure;
use consign_answers::{ActionEffect, DryRun, Job};
use serde::Deserialize;
use serde_json::Value;

use super::output::{Output, cell};
use super::{Call, job, progress};

/// A dry run over millions of messages answers only at its end.
const COUNT_WAIT_MAX: Duration = Duration::from_hours(1);

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct ActionOptions {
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

/// What the answers to actions on a message and on a delivery share.
#[derive(Deserialize)]
struct Acted {
    id: String,
    #[serde(flatten)]
    effect: ActionEffect,
}

impl ActionOptions {
    fn apply<'a>(&self, call: Call<'a>) -> Call<'a> {
        call.query("reason", self.reason.as_ref()).flag("confirm", self.confirm)
    }

    /// Acts on one message or delivery, which the answer shows. `verb` is like `discarded`.
    pub fn act(&self, call: Call, verb: &str) -> anyhow::Result<(Value, String)> {
        let answer = self.apply(call).flag("dry_run", self.dry_run).json::<Acted>()?;
        let id = cell(&answer.id);
        let sentence = match (answer.effect.changed, self.dry_run) {
            (false, _) => format!("{id}: there is nothing to change"),
            (true, true) => format!("{id} would be {verb}"),
            (true, false) => format!("{id} is {verb}"),
        };
        Ok((answer.json, sentence))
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
    /// Act on exactly what an earlier --dry-run counted
    #[arg(long, value_name = "ID")]
    selection: Option<String>,
    /// Start the job and return; follow it with `consign jobs`
    #[arg(long, conflicts_with = "dry_run")]
    no_wait: bool,
}

impl Bulk {
    pub fn has_selection(&self) -> bool {
        self.selection.is_some()
    }

    /// Whether an option is given that only a bulk action has use for.
    pub fn has_job_options(&self) -> bool {
        self.selection.is_some() || self.no_wait || self.rate.is_some()
    }

    /// Counts with a dry run, asks if a person is there, and then acts on exactly what was counted.
    pub fn act(
        &self,
        call: Call,
        verb: &str,
        options: &ActionOptions,
        output: Output,
    ) -> anyhow::Result<()> {
        let call = options.apply(call).query("rate", self.rate);
        let spinner = progress::spinner("counting");
        let dry_run =
            call.clone().query("selection", self.selection.as_ref()).flag("dry_run", true);
        let mut counted = dry_run.silence_max(COUNT_WAIT_MAX).json::<DryRun>()?;
        drop(spinner);
        let DryRun { selection, statuses, counts } = &mut counted.value;
        if options.dry_run || counts.count == 0 {
            // With nothing to change, the count stands for the action itself.
            counts.dry_run = options.dry_run;
            counted.json["dry_run"] = options.dry_run.into();
            output.show(&counted.json, || job::describe(counts, statuses, verb))?;
            if counts.count != 0 && !output.json {
                eprintln!("To act on exactly these, give --selection {}", cell(selection));
            }
            return Ok(());
        }
        eprintln!("{}", job::headline(counts, statuses, verb));
        ensure!(self.is_agreed()?, "nothing was changed");
        let client = call.client();
        let started =
            call.query("selection", Some(selection)).query("wait", Some(false)).json::<Job>()?;
        if self.no_wait {
            return Ok(
                output.show(&started.json, || format!("job {} is started", cell(&started.id)))?
            );
        }
        let ended = job::follow(client, started)?;
        output.show(&ended.json, || job::describe(&ended.counts, &BTreeMap::new(), verb))?;
        job::expect_done(&ended)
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
