//! Waits for what becomes of messages.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use consign_answers::MessageDetail;
use consign_model::{DeliveryState, Status};

use crate::client::output::cell;
use crate::client::{Answer, Client, Refusal, progress};

const EXIT_NOT_DELIVERED: u8 = 3;
const EXIT_STILL_ON_ITS_WAY: u8 = 4;
const PAUSE_FIRST: Duration = Duration::from_millis(20);
const PAUSE_MAX: Duration = Duration::from_secs(1);

fn needs_a_person(detail: &MessageDetail) -> bool {
    matches!(detail.message.status.0, Status::Error | Status::NotRouted | Status::Refused)
}

fn is_delivered(detail: &MessageDetail) -> bool {
    detail.message.status.0 == Status::Delivered
}

/// Replaces each message by its latest state, once that is final or the time is up.
pub fn wait(
    client: &Client,
    messages: &mut [Answer<MessageDetail>],
    timeout: Duration,
) -> anyhow::Result<()> {
    let started = Instant::now();
    let spinner = progress::spinner("waiting");
    for message in messages {
        let id = cell(&message.message.id);
        let mut pause = PAUSE_FIRST;
        loop {
            let is_late = started.elapsed() >= timeout;
            match client.get(&["messages", &id]).json() {
                Ok(latest) => *message = latest,
                Err(error) if is_late || Refusal::is_lasting(&error) => return Err(error),
                // The hub may be restarting, and it keeps the message.
                Err(_) => {}
            }
            if is_late || is_delivered(message) || needs_a_person(message) {
                break;
            }
            spinner.set_message(format!(
                "{id} is {}",
                cell(&message.message.status).replace('_', " ")
            ));
            std::thread::sleep(pause.min(timeout.saturating_sub(started.elapsed())));
            pause = PAUSE_MAX.min(pause * 2);
        }
    }
    Ok(())
}

/// The last error of a delivery that is not done, or else the last line of history.
pub fn cause(detail: &MessageDetail) -> String {
    let undone = detail.deliveries.iter().filter(|it| it.state.0 != DeliveryState::Delivered);
    let error = undone.filter_map(|delivery| delivery.last_error.as_ref()).next();
    cell(&error.or(detail.history.last().map(|line| &line.text)))
}

/// Says on standard error why each message that is not delivered is not.
pub fn report(messages: &[Answer<MessageDetail>]) -> ExitCode {
    for message in messages.iter().filter(|message| !is_delivered(message)) {
        let still = if needs_a_person(message) { "has the status" } else { "is still" };
        let id = cell(&message.message.id);
        let status = cell(&message.message.status);
        eprintln!("error: message {id} {still} {status}: {}", cause(message));
    }
    match messages {
        _ if messages.iter().all(|it| is_delivered(it)) => ExitCode::SUCCESS,
        _ if messages.iter().any(|it| needs_a_person(it)) => ExitCode::from(EXIT_NOT_DELIVERED),
        _ => ExitCode::from(EXIT_STILL_ON_ITS_WAY),
    }
}
