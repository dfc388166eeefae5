//! A lease on a delivery in a mailbox outlasts the commands for a data directory.

use super::backup::back_up;
use super::*;
use crate::mailbox::{claim_one, mailbox, settle};

#[test]
fn it_can_be_acknowledged_after_a_reshard_and_a_restore_which_holds_new_claims() {
    let (mut old, from) = (Hub::start(&format!("{SMALL}{}", mailbox(""))), scratch());
    let ids = [b"held", b"next"].map(|content| old.send("", content));
    let item = claim_one(&old, "1h");
    old.kill();
    consign(&old, &["reshard", "--shards", "3"], 0);
    consign(&old, &["verify"], 0);
    old.run();
    back_up(&old, from.path());
    old.kill();

    let mut hub = successor(&old);
    consign(&hub, &["restore", "--from", text(from.path())], 0);
    hub.run();
    let refused = hub.api("POST", "/mailboxes/erp/claim", b"").expect(503);
    assert_says(refused["detail"].as_str().unwrap(), &["held since a restore"]);
    settle(&hub, "acknowledge", &[&item]).expect(200);
    hub.wait_for(&ids[0], "delivered");
    hub.act("/holds/all/release");
    assert_eq!(claim_one(&hub, "1h")["message"]["id"], ids[1]);
}
