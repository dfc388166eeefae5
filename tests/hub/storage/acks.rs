//! Waits for EDI acknowledgements across a restore.

use super::backup::back_up;
use super::holds::held;
use super::*;
use crate::acks::{
    acceptance, answers, codes, deliver, expecting, invoice, post_answer, wait_for_ack,
};
use crate::harness::eventually;

/// The invoices go into a folder, which then stands for the way to the partner.
#[test]
fn a_restored_hub_applies_answers_and_declares_nothing_overdue_until_it_is_released() {
    let from = scratch();
    let mut old = Hub::start(&format!("{}\n{}", expecting("2s"), inbox("")));
    let [backed_up, later, never] = [1, 2, 3].map(|number| deliver(&old, &invoice(number)));
    post_answer(&old, &answers(&acceptance(1)));
    back_up(&old, from.path());
    let due_at = old.message(&never)["ack_due_at"].as_str().unwrap().to_owned();
    old.kill();
    eventually("the time to run out", || {
        (consign_model::Time::now().to_string() > due_at).then_some(())
    });

    let mut hub = successor(&old);
    consign(&hub, &["restore", "--from", text(from.path())], 0);
    // On a slow machine they may have become overdue before the backup.
    let restored_at = consign_model::Time::now().to_string();
    hub.run();
    post_answer(&hub, &answers(&acceptance(2)));
    [&backed_up, &later].iter().for_each(|id| _ = wait_for_ack(&hub, id, "accepted"));
    for alert in hub.items("/alerts?state=all&kind=ack_overdue") {
        assert!(alert["raised_at"].as_str() < Some(&restored_at), "{alert}");
    }
    held(&hub).iter().for_each(|id| _ = hub.act(&format!("/holds/{id}/release")));
    assert_eq!(codes(&wait_for_ack(&hub, &never, "overdue")), ["ack_awaited", "ack_overdue"]);
}
