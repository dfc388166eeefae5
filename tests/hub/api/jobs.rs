//! A bulk action is a job: it outlasts its client and the process, and can be cancelled.

use consign_control::Collection;
use serde_json::Value;

use super::{assert_problem, broken_endpoint, paged, text};
use crate::harness::{Endpoint, Hub, TOKEN, eventually, history, try_request};
use crate::statuses::poster;

/// Its messages fail again after a redelivery, so that only the job keeps each from a second one.
fn hub_with_errors(count: u8) -> (Hub, Endpoint, Vec<String>) {
    let (endpoint, _) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, ""));
    let ids = (0..count).map(|n| hub.send("", &[n])).collect();
    hub.wait_for_count("error", count.into());
    (hub, endpoint, ids)
}

fn redeliveries(hub: &Hub, ids: &[String]) -> Vec<usize> {
    ids.iter().map(|id| history(&hub.message(id)).matches("redelivery requested").count()).collect()
}

fn job_once(hub: &Hub, id: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
    eventually("the job", || Some(hub.get(&format!("/jobs/{id}"))).filter(&is_ready))
}

/// Starts a redelivery that takes a second a message, and returns its ID once it has done one.
fn start_slow_job(hub: &Hub) -> String {
    let answer = hub.api("POST", "/messages/redeliver?status=error&rate=1&wait=false", b"");
    let id = text(&answer.expect(202)["id"]);
    assert_eq!(answer.headers.get("Location"), Some(format!("/api/v1/jobs/{id}").as_str()));
    job_once(hub, &id, |job| job["count"] != 0);
    id
}

#[test]
fn a_job_goes_on_after_stops_and_crashes_and_acts_on_each_message_once() {
    let (mut hub, endpoint, ids) = hub_with_errors(150);
    let url = hub.url("/api/v1/messages/redeliver?status=error&rate=40&reason=mended");
    let client = std::thread::spawn(move || {
        try_request("POST", &url, &[("Authorization", &format!("Bearer {TOKEN}"))], b"")
    });
    endpoint.wait_for(160);
    assert!(hub.stop().success());
    hub.run();
    for requests in [190, 230, 235] {
        endpoint.wait_for(requests);
        hub.crash_and_restart();
    }

    let job = eventually("the job's end", || hub.items("/jobs?state=done").pop());
    assert_eq!(redeliveries(&hub, &ids), [1; 150]);
    assert_eq!(
        [&job["matched"], &job["count"], &job["skipped"], &job["remaining"]],
        [150, 150, 0, 0]
    );
    assert_eq!(
        [&job["started_by"], &job["reason"], &job["action"]],
        ["admin", "mended", "redeliver"]
    );
    assert_eq!(job["parameters"]["status"], "error");
    assert_problem(client.join().unwrap().unwrap(), 503, &text(&job["id"]));
    hub.crash_and_restart();
    assert_eq!(hub.items("/jobs"), [job]);
}

#[test]
fn a_job_on_a_selection_counts_what_it_did_before_a_crash_as_changed() {
    let (mut hub, endpoint, ids) = hub_with_errors(40);
    let selection =
        text(&hub.act("/messages/redeliver?status=error&dry_run=true").json()["selection"]);
    let started = hub.act(&format!("/messages/redeliver?selection={selection}&rate=20&wait=false"));
    endpoint.wait_for(50);
    hub.crash_and_restart();
    let job = job_once(&hub, &text(&started.json()["id"]), |job| job["state"] == "done");
    assert_eq!([&job["count"], &job["skipped"]], [40, 0]);
    assert_eq!(redeliveries(&hub, &ids), [1; 40]);
}

#[test]
fn a_cancelled_job_stays_cancelled_and_says_how_far_it_came() {
    let (mut hub, _endpoint, ids) = hub_with_errors(60);
    let id = start_slow_job(&hub);
    hub.crash_and_restart();
    let job = hub.act(&format!("/jobs/{id}/cancel")).json();
    assert_eq!([&job["state"], &job["cancelled_by"]], ["cancelled", "admin"]);
    hub.crash_and_restart();
    assert_eq!(hub.act(&format!("/jobs/{id}/cancel")).json(), job);
    let done: usize = redeliveries(&hub, &ids).iter().sum();
    assert_eq!([&job["count"], &job["remaining"]], [done, 60 - done]);

    let finished = text(&hub.act("/messages/discard?status=error").json()["id"]);
    assert_problem(hub.api("POST", &format!("/jobs/{finished}/cancel"), b""), 409, "ended");
    assert_problem(hub.api("POST", "/jobs/odd/cancel", b""), 404, "no job");
}

#[test]
fn a_restored_hub_does_not_go_on_with_a_job() {
    let (mut hub, _endpoint, _) = hub_with_errors(60);
    start_slow_job(&hub);
    for arguments in
        [&["backup", "--to", "backup"][..], &["restore", "--from", "backup", "--data", "restored"]]
    {
        let output = hub.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    hub.kill();
    hub.environment.push(("CONSIGN_DATA", hub.path("restored").display().to_string()));
    hub.run();
    assert_eq!(hub.get("/summary")["total"], 60);
    assert_eq!(hub.items("/jobs").len(), 0);
}

#[test]
fn a_job_that_cannot_be_stored_does_nothing_and_one_with_a_damaged_plan_fails() {
    let (mut hub, _endpoint, ids) = hub_with_errors(60);
    hub.run_on_control(
        "CREATE TRIGGER refuse BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END",
    );
    assert_problem(
        hub.api("POST", "/messages/redeliver?status=error", b""),
        503,
        "nothing was done",
    );
    assert_eq!(redeliveries(&hub, &ids), [0; 60]);

    hub.run_on_control("DROP TRIGGER refuse");
    let id = start_slow_job(&hub);
    hub.kill();
    let damage = &mut |plan: Option<Vec<u8>>| {
        let mut bytes = plan.unwrap();
        bytes[500] ^= 1;
        Some(bytes)
    };
    hub.control().store().update(Collection::JobPlans, &id, damage).unwrap();
    hub.run();
    let job = job_once(&hub, &id, |job| job["state"] == "failed");
    assert!(text(&job["trouble"]).contains("damaged"), "{job}");
}

#[test]
fn running_and_finished_jobs_are_bounded() {
    let (hub, _endpoint, _) = hub_with_errors(60);
    let slow = "/messages/redeliver?all=true&rate=1&wait=false";
    let mut ids: Vec<_> = (0..8 * hub.nodes()).map(|_| text(&hub.act(slow).json()["id"])).collect();
    assert_problem(hub.api("POST", slow, b""), 503, "cancel one");
    hub.act("/messages/discard?all=true&dry_run=true");
    ids.reverse();
    assert_eq!(paged(&hub, "/jobs?state=running", "id"), ids);
    for id in &ids {
        hub.act(&format!("/jobs/{id}/cancel"));
    }
    for _ in 0..500 {
        hub.act("/messages/discard?group=none");
    }
    eventually("the oldest to go", || (hub.records(Collection::Jobs) == 500).then_some(()));
    assert_eq!(hub.items("/jobs?limit=1000").len(), 500);
    assert_eq!(hub.items("/jobs?state=cancelled").len(), 0);
}
