//! Changing certificates without a shared minute, and the warnings before it.

use consign_as2::{DispositionKind, ReceiptSignature};
use consign_cms::KeyKind;
use consign_config::keys;

use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, identity};
use crate::statuses::INBOX;

fn save(hub: &Hub, name: &str, identity: &consign_cms::Identity) {
    keys::save(identity, &hub.path(format!("{name}.crt")), &hub.path(format!("{name}.key")))
        .unwrap();
}

/// Both sides have an old and a new key. The new ones start at `from`.
fn overlapping(from: jiff::Timestamp, partner_url: &str) -> String {
    format!(
        r#"
[api]
listen = "127.0.0.1:API_PORT"
[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:AS2_PORT"
[stations.hub]
as2_id = "HUB"
keys = [
  {{ certificate = "hub.crt", private_key = "hub.key" }},
  {{ certificate = "hub-new.crt", private_key = "hub-new.key", from = {from} }},
]
[partners.acme]
as2_id = "ACME"
url = "{partner_url}"
certificates = ["acme.crt", {{ certificate = "acme-new.crt", from = {from} }}]
[targets.partners]
type = "as2-sender"
[[routes]]
name = "out"
direction = "outbound"
targets = ["partners"]
"#
    )
}

#[test]
fn during_the_overlap_both_keys_work_and_ours_changes_at_its_start_time() {
    let partner = Endpoint::start(|_| Reply::Status(400));
    let mut hub = Hub::prepare("");
    ["hub-new", "acme-new"].into_iter().for_each(|name| save(&hub, name, &identity(name)));
    let now = jiff::Timestamp::now();
    hub.write_whole_config(&overlapping(now + jiff::SignedDuration::from_hours(24), &partner.url));
    hub.run();

    for (has_started, sent) in [(false, 0), (true, 1)] {
        if has_started {
            hub.write_whole_config(&overlapping(now, &partner.url));
            hub.act("/config/reload");
        }
        for (signer, recipient) in
            [("acme", "hub"), ("acme", "hub-new"), ("acme-new", "hub"), ("acme-new", "hub-new")]
        {
            let mut outbound = Partner::outbound(&format!("{sent}-{signer}-{recipient}"));
            outbound.sign.as_mut().unwrap().identity = identity(signer);
            outbound.encrypt.as_mut().unwrap().recipient =
                identity(recipient).certificate().clone();
            let answer =
                Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "a", b"order")).unwrap();
            let receipt = Partner::read_receipt(&answer);
            assert_eq!(
                receipt.disposition.kind,
                DispositionKind::Processed,
                "{signer} to {recipient}"
            );
            // The test's partner knows only our old certificate.
            assert_eq!(matches!(receipt.signature, ReceiptSignature::Verified(_)), !has_started);
        }

        hub.send("", b"invoice");
        let seen = partner.wait_for(sent + 1).remove(sent);
        let [ours, theirs] = if has_started { ["hub-new", "acme-new"] } else { ["hub", "acme"] };
        let mut policy = consign_as2::Policy::new(jiff::Timestamp::now());
        (policy.identities, policy.certificates) =
            (vec![identity(theirs)], vec![identity(ours).certificate().clone()]);
        let request = consign_as2::Request::new(seen.headers).unwrap();
        assert_eq!(
            consign_as2::unpack(&request, &seen.body, policy).unwrap().1[0].content,
            b"invoice"
        );
    }
}

#[test]
fn each_step_towards_an_expiry_raises_an_alert_and_a_successor_closes_it() {
    let mut hub = Hub::prepare("");
    let days = [60, 29, 13, 1];
    days.iter()
        .for_each(|&n| save(&hub, &format!("d{n}"), &keys::generate("P", n, KeyKind::Ec).unwrap()));
    let config = |certificates: &str| {
        format!("[partners.other]\nas2_id = \"OTHER\"\ncertificates = [{certificates}]\n{INBOX}")
    };
    let open_alerts = |hub: &Hub| {
        let alerts = hub
            .items("/alerts")
            .into_iter()
            .filter(|alert| alert["kind"] == "certificate_expiring");
        alerts.map(|alert| alert.to_string()).collect::<Vec<_>>()
    };
    hub.run();
    for (file, warning) in
        [("d29", "within 30 days"), ("d13", "within 14 days"), ("d1", "within 1 day")]
    {
        hub.reconfigure(&config(&format!("\"{file}.crt\"")));
        let alerts = eventually(warning, || {
            Some(open_alerts(&hub)).filter(|it| it.iter().any(|it| it.contains(warning)))
        });
        assert!(alerts.len() == 1 && alerts[0].contains("partner other"), "{alerts:?}");
    }
    hub.reconfigure(&config("\"d1.crt\", \"d60.crt\""));
    eventually("the alert to close", || open_alerts(&hub).is_empty().then_some(()));
}
