//! An action on named messages, or on all that a filter selects.

use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;

use super::filter::Filter;
use crate::client::action::{ActionOptions, Bulk};
use crate::client::output::{Output, printable};
use crate::client::{Call, Client, Refusal};

pub enum MessageAction {
    Redeliver,
    Redispatch,
    /// To this target, or else to the exception target.
    Move(Option<String>),
    Discard,
    CloseAck,
}

impl MessageAction {
    /// The last segment of its route, and what it leaves a message.
    fn words(&self) -> (&'static str, &'static str) {
        match self {
            MessageAction::Redeliver => ("redeliver", "queued again"),
            MessageAction::Redispatch => ("redispatch", "redispatched"),
            MessageAction::Move(_) => ("move", "moved"),
            MessageAction::Discard => ("discard", "discarded"),
            MessageAction::CloseAck => ("close-ack", "cleared of the alert"),
        }
    }

    fn call<'a>(&self, client: &'a Client, path: &[&str]) -> Call<'a> {
        let to_target = if let MessageAction::Move(target) = self { target.as_ref() } else { None };
        client.post(&[path, &[self.words().0]].concat()).query("to_target", to_target)
    }
}

#[derive(clap::Args)]
pub struct Selection {
    /// The messages; or give a filter
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every message, where no filter is given
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    options: ActionOptions,
    #[command(flatten)]
    bulk: Bulk,
    #[command(flatten)]
    filter: Filter,
}

impl Selection {
    pub fn run(
        &self,
        client: &Client,
        verb: MessageAction,
        output: Output,
    ) -> anyhow::Result<ExitCode> {
        if !self.ids.is_empty() {
            ensure!(!self.filter.selects_messages(), "give IDs or a filter, not both");
            ensure!(
                !self.bulk.has_job_options(),
                "--selection, --rate and --no-wait go with a filter, not with IDs"
            );
            return self.run_on_each(client, verb, output);
        }
        ensure!(
            self.all || self.bulk.has_selection() || self.filter != Filter::default(),
            "give a message's ID, a filter such as --status error, or --all for every message"
        );
        let call = self.filter.apply(verb.call(client, &["messages"])).flag("all", self.all);
        self.bulk.act(call, verb.words().1, &self.options, output)?;
        Ok(ExitCode::SUCCESS)
    }

    /// One that the action does not suit keeps it from none of the others.
    fn run_on_each(
        &self,
        client: &Client,
        verb: MessageAction,
        output: Output,
    ) -> anyhow::Result<ExitCode> {
        let mut answers = Vec::new();
        let mut sentences = Vec::new();
        for id in &self.ids {
            let call = verb.call(client, &["messages", id]).query("target", self.filter.target());
            match self.options.act(call, verb.words().1) {
                Ok((answer, sentence)) => {
                    answers.push(answer);
                    sentences.push(sentence);
                }
                Err(error) => {
                    eprintln!("error: {}: {error:#}", printable(id));
                    if !Refusal::is_lasting(&error) {
                        break;
                    }
                }
            }
        }
        if let Some(first) = answers.first() {
            let value =
                if self.ids.len() == 1 { first.clone() } else { json!({ "items": answers }) };
            output.show(&value, || sentences.join("\n"))?;
        }
        Ok(if answers.len() == self.ids.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
