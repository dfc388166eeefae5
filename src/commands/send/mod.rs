//! `consign send`.

pub mod document;
pub mod outcome;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use consign_answers::{List, MessageDetail};
use consign_config::EDI_RECEIVER;
use serde::Deserialize;
use serde_json::{Value, json};

use self::document::{Content, Document};
use crate::client::output::{Column, Output, columns, table};
use crate::client::{Answer, Call, Client, Connection};

/// As many as the hub takes. All are open at once.
const ATTACHMENTS_MAX: usize = 100;
const COLUMNS: &[Column<MessageDetail>] = columns! {
    "ID": message.id,
    "STATUS": message.status,
    "TO": message.to,
    "BYTES": message.size,
    "FILE": message.file_name,
};

/// Hand documents to a running hub
///
/// Each file becomes one message, in the order given. Once a message is printed it is on the hub's
/// disk, and the hub's routes deliver it. With --to '{edi_receiver}', each EDI interchange in a file
/// becomes a message, for the partner whose edi_ids name its receiver.
#[derive(clap::Args)]
#[command(after_long_help = "\
Exit status:
  0  stored; with --wait, delivered
  1  a file could not be stored; those printed were
  3  an interchange has no partner; with --wait, a message failed, was refused or matched no route
  4  with --wait: a message is still on its way after --timeout

Examples:
  consign send --from hub --to acme order.edi --wait
  consign send --from hub --to acme --attach invoice.xml invoice.pdf
  consign send --from hub --to '{edi_receiver}' --idempotency-key run-42 invoices.edi
  export-orders | consign send --from hub --to acme --file-name orders.edi")]
pub struct Args {
    /// The documents; none, or -, is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The sender's name in the configuration
    #[arg(long, value_name = "NAME")]
    from: String,
    /// The recipient's name in the configuration, or {edi_receiver}
    #[arg(long, value_name = "NAME")]
    to: String,
    /// The name that the document travels under [default: the file's]
    #[arg(long, value_name = "NAME", conflicts_with = "attach")]
    file_name: Option<String>,
    /// Such as application/edi-x12
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
    /// A sequential queue keeps the messages of one group in order
    #[arg(long)]
    group: Option<String>,
    /// Text of your own to find the message by
    #[arg(long, value_name = "TEXT")]
    reference: Option<String>,
    /// Hold it until this message is delivered
    #[arg(long, value_name = "ID")]
    after: Option<String>,
    /// Makes the command safe to repeat: the same key gives the same messages, not new ones
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Send all the files as attachments of one message
    #[arg(long)]
    attach: bool,
    /// Wait until each message is delivered or needs a person
    #[arg(long)]
    wait: bool,
    /// How long to wait; the hub goes on trying afterwards
    #[arg(long, value_name = "TIME", default_value = "10m", requires = "wait")]
    #[arg(value_parser = humantime::parse_duration)]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let documents = args.documents()?;
    let client = args.connection.client()?;
    let mut messages = Vec::new();
    let mut result = args.send(&client, &documents, &mut messages);
    if args.wait && result.is_ok() {
        result = outcome::wait(&client, &mut messages, args.timeout)
            .context("everything is stored, but its outcome is unknown");
    }
    if !messages.is_empty() {
        let is_one = (documents.len() == 1 || args.attach) && !args.splits();
        let all: Vec<_> = messages.iter().map(|message| &message.json).collect();
        let json = if is_one { all[0].clone() } else { json!({ "items": all }) };
        args.output.show(&json, || table(COLUMNS, messages.iter().map(|it| &it.value)))?;
    }
    result?;
    if !args.wait {
        // A split file can have a message that is an error from the start.
        messages.retain(|it| args.splits() && it.message.to == EDI_RECEIVER);
    }
    Ok(outcome::report(&messages))
}

impl Args {
    fn splits(&self) -> bool {
        self.to == EDI_RECEIVER
    }

    fn documents(&self) -> anyhow::Result<Vec<Document>> {
        let has_input = !self.files.is_empty() || !std::io::stdin().is_terminal();
        ensure!(has_input, "name a file to send, or pipe a document in");
        let standard_input = [PathBuf::from("-")];
        let paths = if self.files.is_empty() { &standard_input[..] } else { &self.files };
        let documents: Vec<_> =
            paths.iter().map(|path| Document::find(path)).collect::<Result<_, _>>()?;
        let piped = documents.iter().filter(|document| document.is_standard_input()).count();
        ensure!(
            !(self.attach && self.splits()),
            "--to {EDI_RECEIVER} splits each file; leave out --attach"
        );
        ensure!(piped <= 1, "standard input can be sent only once");
        ensure!(self.file_name.is_none() || paths.len() == 1, "--file-name is for a single file");
        ensure!(
            !self.attach || paths.len() <= ATTACHMENTS_MAX,
            "a message takes at most {ATTACHMENTS_MAX} attachments; send them in several"
        );
        Ok(documents)
    }

    /// Stops at the first failure, so that no document overtakes an earlier one.
    fn send(
        &self,
        client: &Client,
        documents: &[Document],
        messages: &mut Vec<Answer<MessageDetail>>,
    ) -> anyhow::Result<()> {
        let key = self.idempotency_key.as_deref();
        if self.attach && documents.len() > 1 {
            let (body, content_type) = Content::multipart(documents, self.content_type.as_deref())?;
            let call = self.call(client).header("Content-Type", Some(content_type));
            messages.push(body.upload(call.header("Idempotency-Key", key))?);
            return Ok(());
        }
        for document in documents {
            let key = key.map(|key| match documents.len() {
                1 => key.to_owned(),
                _ => key_of_one(key, document),
            });
            let call = self
                .call(client)
                .query("file_name", self.file_name.as_ref().or(document.file_name.as_ref()))
                .header("Content-Type", self.content_type.as_ref())
                .header("Idempotency-Key", key);
            if !self.splits() {
                messages.push(document.open()?.upload(call)?);
                continue;
            }
            let list: Answer<List<Value>> = document.open()?.upload(call)?;
            for json in list.value.items {
                messages.push(Answer { value: MessageDetail::deserialize(&json)?, json });
            }
        }
        Ok(())
    }

    fn call<'a>(&self, client: &'a Client) -> Call<'a> {
        client
            .post(&["messages"])
            .query("from", Some(&self.from))
            .query("to", Some(&self.to))
            .query("group", self.group.as_ref())
            .query("reference", self.reference.as_ref())
            .query("after", self.after.as_ref())
    }
}

/// By path rather than position, so that a repeat with more files still finds the earlier ones.
fn key_of_one(key: &str, document: &Document) -> String {
    let hash = openssl::sha::sha256(document.label().as_bytes());
    format!("{key}:{}", openssl::base64::encode_block(&hash[..12]))
}
