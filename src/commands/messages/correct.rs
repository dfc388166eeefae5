//! `consign messages correct`.

use std::path::PathBuf;

use consign_answers::Message;

use crate::client::{Answer, Client};
use crate::commands::send::document::Document;

/// Submit a corrected copy, which takes the original's place in its queues
///
/// The copy is a new message with the same parties, group and reference, linked both ways. The
/// original's unfinished deliveries end, and its content stays as it was.
#[derive(clap::Args)]
#[command(after_long_help = "Example:
  consign messages payload ID -o order.edi
  $EDITOR order.edi
  consign messages correct ID order.edi --reason 'wrong ship-to code'")]
pub struct Args {
    /// The original
    id: String,
    /// The corrected document; - is standard input
    file: PathBuf,
    /// Which of several documents to replace, counted from 0; the others are kept
    #[arg(long, value_name = "N")]
    part: Option<usize>,
    /// [default: the original's]
    #[arg(long, value_name = "NAME")]
    file_name: Option<String>,
    /// [default: the original's]
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Go ahead although the other side may have the original already
    #[arg(long)]
    confirm: bool,
}

pub fn run(client: &Client, args: Args) -> anyhow::Result<Answer<Message>> {
    let call = (client.post(&["messages", &args.id, "replace"]))
        .query("part", args.part)
        .query("file_name", args.file_name)
        .query("reason", args.reason)
        .flag("confirm", args.confirm)
        .header("Content-Type", args.content_type);
    Document::find(&args.file)?.open()?.upload(call)
}
