//! Following a job to its end, and putting a tally into words.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use serde_json::Value;

use super::output::{cell, items};
use super::{Client, Refusal, progress};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// Long enough for the hub to restart.
const OUTAGE_MAX: Duration = Duration::from_secs(120);

/// Shows progress, and returns the job once it has ended.
pub fn follow(client: &Client, mut job: Value) -> anyhow::Result<Value> {
    let id = cell(&job["id"]);
    let number = |value: &Value| value.as_u64().unwrap_or_default();
    let label = format!("job {id}, which goes on if you interrupt");
    let bar = progress::count(&label, number(&job["matched"]));
    let mut answered_at = Instant::now();
    while job["state"] == "running" {
        bar.set_position(number(&job["count"]) + number(&job["skipped"]));
        std::thread::sleep(POLL_INTERVAL);
        match client.get(&["jobs", &id]).json() {
            Ok(latest) => {
                job = latest;
                answered_at = Instant::now();
            }
            Err(error) if Refusal::is_lasting(&error) || answered_at.elapsed() > OUTAGE_MAX => {
                return Err(error).with_context(|| {
                    format!("cannot follow job {id}; it goes on, and `consign jobs show {id}` has its progress")
                });
            }
            Err(_) => {}
        }
    }
    Ok(job)
}

pub fn expect_done(job: &Value) -> anyhow::Result<()> {
    match job["state"].as_str() {
        Some("done") => Ok(()),
        Some("cancelled") => bail!("the job was cancelled by {}", cell(&job["cancelled_by"])),
        _ => bail!("the job has failed: {}", cell(&job["trouble"])),
    }
}

/// `verb` is like `discarded`.
pub fn headline(tally: &Value, verb: &str) -> String {
    let tense = if tally["dry_run"] == true { "would be " } else { "" };
    let statuses = tally["statuses"].as_object().into_iter().flatten();
    let statuses: Vec<_> = statuses.map(|(status, count)| format!("{count} {status}")).collect();
    let mix = if statuses.len() > 1 { format!(": {}", statuses.join(", ")) } else { String::new() };
    format!("{} of {} selected {tense}{verb}{mix}", cell(&tally["count"]), cell(&tally["matched"]))
}

pub fn describe(tally: &Value, verb: &str) -> String {
    let mut lines = vec![headline(tally, verb)];
    if tally["remaining"] != 0 {
        lines.push(format!("{} not looked at", cell(&tally["remaining"])));
    }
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
