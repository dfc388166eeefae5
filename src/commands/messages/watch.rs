//! `consign messages watch`.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::ensure;
use consign_answers::{HistoryEvent, ResetEvent};
use serde_json::Value;

use crate::client::output::{Output, cell, json_line, print};
use crate::client::{Answer, Client, Refusal};

/// The hub sends a comment every 15 seconds.
const SILENCE_MAX: Duration = Duration::from_secs(60);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
const LINE_BYTES_MAX: u64 = 1 << 20;

/// Print each new line of history as it is written
///
/// It reconnects by itself, and misses and repeats nothing, even across a restart of the hub. With
/// --json each line is one object, whose `event_id` can start a later run.
#[derive(clap::Args)]
#[command(after_long_help = "Example:
  consign messages watch --json | jq 'select(.status == \"error\")'")]
pub struct Args {
    /// Only this message
    id: Option<String>,
    /// Start after this event, not now
    #[arg(long, value_name = "ID")]
    last_event_id: Option<String>,
}

#[derive(Default)]
struct Event {
    id: Option<String>,
    is_reset: bool,
    data: String,
}

pub fn run(client: &Client, args: Args, output: Output) -> anyhow::Result<()> {
    let call = client.get(&["events"]).query("message_id", args.id).silence_max(SILENCE_MAX);
    let mut last_id = args.last_event_id;
    let mut response = call.clone().header("Last-Event-ID", last_id.as_ref()).open()?;
    loop {
        let is_stream = response.body().mime_type() == Some("text/event-stream");
        ensure!(is_stream, "the answer is not a stream of events; check --url");
        eprintln!("Watching. Press Ctrl-C to stop.");
        let mut stream = BufReader::new(response.into_body().into_reader());
        while let Some(event) = next_event(&mut stream) {
            show(&event, output)?;
            last_id = event.id.or(last_id);
        }
        eprintln!("The connection is lost; reconnecting.");
        response = loop {
            std::thread::sleep(RECONNECT_PAUSE);
            match call.clone().header("Last-Event-ID", last_id.as_ref()).open() {
                Ok(response) => break response,
                Err(error) if Refusal::is_lasting(&error) => return Err(error),
                Err(_) => {}
            }
        };
    }
}

/// `None` at the stream's end. An event that is cut off is dropped with its ID, and so comes again.
fn next_event(stream: &mut impl BufRead) -> Option<Event> {
    let mut event = Event::default();
    loop {
        let mut line = String::new();
        stream.take(LINE_BYTES_MAX).read_line(&mut line).ok()?;
        let line = line.strip_suffix('\n')?.trim_end();
        match line.split_once(':').map(|(name, value)| (name, value.trim_start())) {
            None if line.is_empty() => return Some(event),
            Some(("id", id)) => event.id = Some(id.into()),
            Some(("event", name)) => event.is_reset = name == "reset",
            Some(("data", data)) => event.data = data.into(),
            _ => {}
        }
    }
}

fn show(event: &Event, output: Output) -> anyhow::Result<()> {
    let Ok(mut json @ Value::Object(_)) = serde_json::from_str(&event.data) else { return Ok(()) };
    if event.is_reset {
        let reset = Answer::<ResetEvent>::parse(json.clone())?;
        eprintln!("warning: lines are missing: {}", cell(&reset.detail));
        json["reset"] = true.into();
    }
    if output.json {
        json["event_id"] = event.id.clone().into();
        print(&json_line(&json))?;
    } else if !event.is_reset {
        let HistoryEvent { message_id, status, line, .. } = Answer::parse(json)?.value;
        let user = line.user.map(|user| format!(" ({})", cell(&user))).unwrap_or_default();
        let [at, id, status, text] =
            [cell(&line.at), cell(&message_id), cell(&status), cell(&line.text)];
        print(&format!("{at}  {id}  {status:<16}  {text}{user}"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_event_counts_only_once_its_empty_line_has_come() {
        let mut stream = &b"id: 1\r\ndata: {}\r\n\r\n:\n\nid: 2\ndata: {}\n"[..];
        let ids: Vec<_> =
            std::iter::from_fn(|| super::next_event(&mut stream)).map(|it| it.id).collect();
        assert_eq!(ids, [Some("1".into()), None]);
    }
}
