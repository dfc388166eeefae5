//! Repeats, push-back, and how long messages and their keys are kept.

use std::cell::Cell;

use consign_core::Selector;
use consign_log::Spool;
use futures_lite::future::zip;

use super::*;

fn keyed(hub: &Hub, key: u64) -> Submission {
    let mut submission = hub.submission("post", Some(key));
    submission.facts.receipt = Some(Content::InMemory(submission.id.to_bytes().to_vec()));
    submission
}

/// The original, and the receipt to answer with.
fn repeated(admission: Admission) -> Option<(MessageId, Option<Content>)> {
    match admission {
        Admission::Repeat { original, facts, .. } => Some((original, facts.receipt)),
        _ => None,
    }
}

#[test]
fn of_two_racing_copies_exactly_one_is_accepted() {
    for seed in 0..40 {
        let hub =
            Hub::with_seed(seed, |config| config.target("post").is_sequential = seed % 2 == 0);
        let (one, other) = (keyed(&hub, 7), keyed(&hub, 7));
        let (ids, node) = ([one.id, other.id], hub.cluster.node(one.id));
        let answers = hub.call(async move { zip(node.admit(one), node.admit(other)).await });
        let originals = [answers.0, answers.1].map(|it| repeated(it.unwrap()).map(|it| it.0));
        let winner = originals.iter().position(Option::is_none).unwrap();
        assert_eq!(originals[1 - winner], Some(ids[winner]));
        let next = hub.send("post");
        assert_eq!(hub.deliver_all(), [ids[winner], next], "the loser's ticket blocks the line");
    }
}

#[test]
fn only_an_accepted_message_takes_its_key() {
    let hub = Hub::new(|_| ());
    for intake in [Intake::Refuse, Intake::Fail] {
        hub.admit(Submission { intake, ..keyed(&hub, 7) });
    }
    let cut_off = keyed(&hub, 7);
    let (id, node) = (cut_off.id, hub.cluster.node(cut_off.id));
    hub.call(async move { node.begin(cut_off).await.unwrap() });
    assert!(matches!(hub.act(id, Action::Purge), Err(Rejection::Conflict(_))));
    hub.restart_after(MILLISECOND);
    assert_eq!(hub.status(id), Status::Received);
    assert!(matches!(hub.admit(keyed(&hub, 7)), Admission::Stored(_)));
    assert_eq!(hub.act(id, Action::Purge), Ok(true));
    assert_eq!(hub.find(id), None);
}

#[test]
fn a_repeat_gets_the_first_receipt_throughout_the_window_even_past_retention() {
    let hub = Hub::new(|config| (config.retention, config.repeat_window) = (DAY, DAY * 5));
    let first = keyed(&hub, 7);
    let (id, receipt) = (first.id, first.facts.receipt.clone());
    hub.admit(first);
    hub.deliver_all();
    for _ in 0..5 {
        hub.restart_after(Duration::ZERO);
        hub.run(DAY);
        assert_eq!(repeated(hub.admit(keyed(&hub, 7))), Some((id, receipt.clone())));
    }
    assert_eq!(hub.find(id), None);
    hub.run(MILLISECOND);
    assert!(matches!(hub.admit(keyed(&hub, 7)), Admission::Stored(_)));
}

#[test]
fn at_the_high_threshold_new_messages_are_pushed_back_and_repeats_are_not() {
    let hub = Hub::new(|config| config.target("post").high_threshold = Some(2));
    hub.admit(keyed(&hub, 7));
    hub.send("post");
    hub.restart_after(MILLISECOND);
    let third = hub.submission("files,post", None);
    let id = third.id;
    let admission = hub.admit(third);
    assert!(matches!(admission, Admission::PushedBack { queue, .. } if queue.is_of("post")));
    assert_eq!(hub.find(id), None);
    assert!(repeated(hub.admit(keyed(&hub, 7))).is_some());
    assert_eq!(hub.deliver_all().len(), 2);
    hub.send("files,post");
}

#[test]
fn retention_removes_what_is_finished_and_keeps_the_rest_whole() {
    let hub = Hub::new(|config| config.retention = DAY);
    let (delivered, unrouted) = (hub.send("post"), hub.send("nowhere"));
    hub.deliver_all();
    let failed = hub.send("post");
    hub.finish(&hub.attempt(), PERMANENT);
    let history = hub.message(failed).history;
    hub.run(DAY - MILLISECOND);
    assert_eq!(hub.status(delivered), Status::Delivered);
    hub.run(DAY * 4);
    hub.restart_after(MILLISECOND);
    assert_eq!(hub.find(delivered), None);
    assert_eq!(hub.status(unrouted), Status::NotRouted);
    let message = hub.message(failed);
    assert_eq!(message.history, history);
    assert_eq!(hub.read(failed, &message.facts.parts[0].content), b"ISA*00");
    hub.act(failed, Action::Redeliver(Selector::All)).unwrap();
    assert_eq!(hub.deliver_all(), [failed]);
}

/// One round of housekeeping, which asks `may_remove` with a count of how often it has asked.
fn run_housekeeping(hub: &Hub, id: MessageId, may_remove: impl Fn(u32) -> bool + 'static) {
    let (node, asked) = (hub.cluster.node(id), Cell::new(0));
    let ask = move || may_remove(asked.replace(asked.get() + 1));
    hub.call(async move { node.run_housekeeping(ask).await.unwrap() });
}

#[test]
fn a_backup_that_interrupts_retention_leaves_no_blob_behind() {
    let hub = Hub::new(|config| config.retention = DAY);
    let mut submission = hub.submission("post", None);
    let id = submission.id;
    let mut spool = Spool::new(hub.cluster.blobs.clone(), id, 1);
    submission.facts.parts[0].content = hub.call(async move {
        spool.write(&[7; 70_000]).await.unwrap();
        spool.finish().await.unwrap()
    });
    hub.admit(submission);
    hub.deliver_all();
    hub.restart_after(Duration::ZERO);
    hub.cluster.shift_clock(2 * DAY.as_millis() as i64);
    run_housekeeping(&hub, id, |asked| asked == 0);
    assert_eq!((hub.find(id), hub.cluster.blobs.names().len()), (None, 1));
    run_housekeeping(&hub, id, |_| true);
    assert_eq!(hub.cluster.blobs.names(), [""; 0]);
}

#[test]
fn retention_does_not_chase_its_own_copies_when_the_clock_is_set_back() {
    let hub = Hub::new(|config| config.retention = DAY);
    let large = |submission: &mut Submission| {
        submission.id.hash = 0;
        submission.facts.parts[0].content = Content::InMemory(vec![7; 65_000]);
    };
    let ids = [(); 3].map(|()| hub.send_with("nowhere", large));
    hub.restart_after(Duration::ZERO);
    let (cluster, jump) = (hub.cluster.clone(), 2 * DAY.as_millis() as i64);
    cluster.shift_clock(jump);
    run_housekeeping(&hub, ids[0], move |asked| {
        assert!(asked < 100, "retention never ends");
        cluster.shift_clock(if asked == 0 { -jump } else { 0 });
        true
    });
    assert_eq!(ids.map(|id| hub.status(id)), [Status::NotRouted; 3]);
}
