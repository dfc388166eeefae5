//! Waits for what becomes of messages.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::client::output::{cell, items};
use crate::client::{Client, Refusal, progress};

const EXIT_NOT_DELIVERED: u8 = 3;
const EXIT_STILL_ON_ITS_WAY: u8 = 4;
const PAUSE_FIRST: Duration = Duration::from_millis(20);
const PAUSE_MAX: Duration = Duration::from_secs(1);

fn needs_a_person(message: &Value) -> bool {
    matches!(message["status"].as_str(), Some("error" | "not_routed" | "refused"))
}

fn is_delivered(message: &Value) -> bool {
    message["status"] == "delivered"
}

/// Replaces each message by its latest state, once that is final or the time is up.
pub fn wait(client: &Client, messages: &mut [Value], patience: Duration) -> anyhow::Result<()> {
    let (started, spinner) = (Instant::now(), progress::spinner("waiting"));
    for message in messages {
        let (id, mut pause) = (cell(&message["id"]), PAUSE_FIRST);
        loop {
            let is_late = started.elapsed() >= patience;
            match client.get(&["messages", &id]).json() {
                Ok(latest) => *message = latest,
                Err(error) if is_late || Refusal::is_lasting(&error) => return Err(error),
                // The hub may be restarting, and it keeps the message.
                Err(_) => {}
            }
            if is_late || is_delivered(message) || needs_a_person(message) {
                break;
            }
            spinner.set_message(format!("{id} is {}", cell(&message["status"]).replace('_', " ")));
            std::thread::sleep(pause.min(patience.saturating_sub(started.elapsed())));
            pause = PAUSE_MAX.min(pause * 2);
        }
    }
    Ok(())
}

/// The last error of a delivery that is not done, or else the last line of history.
pub fn cause(message: &Value) -> String {
    let undone = items(&message["deliveries"]).iter().filter(|it| it["state"] != "delivered");
    let error = undone.map(|delivery| &delivery["last_error"]).find(|error| !error.is_null());
    let line = items(&message["history"]).last().map(|line| &line["text"]);
    cell(error.or(line).unwrap_or(&Value::Null))
}

/// Says on standard error why each message that is not delivered is not.
pub fn report(messages: &[Value]) -> ExitCode {
    for message in messages.iter().filter(|message| !is_delivered(message)) {
        let still = if needs_a_person(message) { "has the status" } else { "is still" };
        let (id, status) = (cell(&message["id"]), cell(&message["status"]));
        eprintln!("error: message {id} {still} {status}: {}", cause(message));
    }
    match messages {
        _ if messages.iter().all(is_delivered) => ExitCode::SUCCESS,
        _ if messages.iter().any(needs_a_person) => ExitCode::from(EXIT_NOT_DELIVERED),
        _ => ExitCode::from(EXIT_STILL_ON_ITS_WAY),
    }
}
