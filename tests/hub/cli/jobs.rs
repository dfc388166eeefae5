//! Selections and jobs on the command line.

use std::process::Stdio;

use super::{command, run};
use crate::harness::{Endpoint, Hub, Reply, eventually};
use crate::statuses::poster;

fn hub_with_errors(count: u8) -> Hub {
    let hub = Hub::start(&poster(&Endpoint::start(|_| Reply::Status(400)).url, ""));
    for n in 0..count {
        hub.send("", &[n]);
    }
    hub.wait_for_count("error", count.into());
    hub
}

#[test]
fn a_dry_run_names_a_selection_that_a_later_command_acts_on() {
    let hub = hub_with_errors(2);
    let dry_run = run(&hub, "messages discard --needs-attention --dry-run");
    let selection = dry_run.errors.split_whitespace().last().unwrap();
    let repair = run(&hub, "reconcile repair --all --dry-run --json").json();
    let later = hub.send("", b"later");
    hub.wait_for(&later, "error");
    let done = run(&hub, &format!("messages discard --selection {selection}")).expect(0);
    assert_eq!(done, "2 of 2 selected discarded\n");
    let stale = run(
        &hub,
        &format!("reconcile repair --selection {}", repair["selection"].as_str().unwrap()),
    );
    assert!(stale.expect(0).starts_with("0 of 2 selected repaired"));

    let open = run(&hub, "messages list --needs-attention").expect(0);
    assert!(open.lines().count() == 2 && open.contains(&later), "{open}");
    assert_eq!(run(&hub, "messages list --needs-attention=false").expect(0).lines().count(), 3);
}

#[test]
fn a_bulk_command_follows_its_job_across_a_crash_of_the_hub() {
    let mut hub = hub_with_errors(30);
    let mut discard = command(&hub, "messages discard --status error --rate 10");
    let client =
        discard.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("some to be discarded", || (hub.items("/reprocessing").len() < 25).then_some(()));
    hub.crash_and_restart();
    let output = client.wait_with_output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "30 of 30 selected discarded\n",
        "{output:?}"
    );
}

#[test]
fn a_job_is_listed_shown_and_cancelled() {
    let hub = hub_with_errors(60);
    let started =
        run(&hub, "messages discard --status error --rate 1 --no-wait --reason tidy --json").json();
    let id = started["id"].as_str().unwrap();
    let list = run(&hub, "jobs --state running").expect(0);
    assert!([id, "admin", "discard", "tidy"].iter().all(|part| list.contains(part)), "{list}");
    assert!(run(&hub, &format!("jobs show {id}")).expect(0).contains("of 60 selected changed"));
    assert!(run(&hub, &format!("jobs cancel {id}")).expect(0).contains("not looked at"));
    run(&hub, &format!("jobs wait {id}")).fails(1, "cancelled by admin");
}
