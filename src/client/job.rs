//! Following a job to its end, and putting its counts into words.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use consign_answers::{BulkCounts, Job, JobState};

use super::output::cell;
use super::{Answer, Client, Refusal, progress};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// Long enough for the hub to restart.
const OUTAGE_MAX: Duration = Duration::from_secs(120);

/// Shows progress, and returns the job once it has ended.
pub fn follow(client: &Client, mut job: Answer<Job>) -> anyhow::Result<Answer<Job>> {
    let id = cell(&job.id);

    let label = format!("job {id}, which goes on if you interrupt");
    let bar = progress::count(&label, job.counts.matched as u64);
    let mut answered_at = Instant::now();
    while job.state == JobState::Running {
        bar.set_position(job.counts.count.saturating_add(job.counts.skipped) as u64);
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

pub fn expect_done(job: &Job) -> anyhow::Result<()> {
    match job.state {
        JobState::Done => Ok(()),
        JobState::Cancelled => bail!("the job was cancelled by {}", cell(&job.cancelled_by)),
        _ => bail!("the job has failed: {}", cell(&job.trouble)),
    }
}

/// `verb` is like `discarded`. Only a dry run has `statuses`.
pub fn headline(counts: &BulkCounts, statuses: &BTreeMap<String, usize>, verb: &str) -> String {
    let tense = if counts.dry_run { "would be " } else { "" };
    let statuses: Vec<_> =
        statuses.iter().map(|(status, count)| format!("{count} {}", cell(status))).collect();
    let mix = if statuses.len() > 1 { format!(": {}", statuses.join(", ")) } else { String::new() };
    format!("{} of {} selected {tense}{verb}{mix}", counts.count, counts.matched)
}

pub fn describe(counts: &BulkCounts, statuses: &BTreeMap<String, usize>, verb: &str) -> String {
    let mut lines = vec![headline(counts, statuses, verb)];
    if counts.remaining != 0 {
        lines.push(format!("{} not looked at", counts.remaining));
    }
    if counts.skipped != 0 {
        lines.push(format!("{} left alone, such as:", counts.skipped));
    }
    for example in &counts.skipped_examples {
        lines.push(format!("  {}  {}", cell(&example.message_id), cell(&example.detail)));
    }
    if counts.needs_confirmation != 0 {
        lines.push(format!("--confirm would include {}", counts.needs_confirmation));
    }
    lines.join("\n")
}
