//! 300 partners from a spreadsheet, one file for all of them, and a hub that is killed while it splits that.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex, OnceLock};

use super::{MIXED, drop_file, invoice, message_count};
use crate::fixtures::sender;
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually};

const PARTNERS: usize = 300;
/// Its queue stays full until the kills are over, so the split cannot end before them.
const SLOW_PARTNER: &str = "P299";

fn import_partners(hub: &Hub, url: &str) {
    let row = |number| format!("p{number};P{number};{url};acme.crt;ZZ:EDI{number};retail\r\n");
    let headings = "\u{feff}Name;AS2 ID;URL;Certificates;EDI IDs;Tags\r\n".to_owned();
    fs::write(hub.path("partners.csv"), headings + &(0..PARTNERS).map(row).collect::<String>())
        .unwrap();
    let output = hub.command(&["partners", "import", "partners.csv"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    // A node has caught up with the change by the time that it answers.
    for _ in 0..hub.nodes() {
        hub.get("/partners/p299");
    }
}

#[test]
fn each_of_300_partners_gets_exactly_its_own_interchanges_once_across_kills() {
    // By AS2 ID and Message-ID. An AS2 partner takes a request that comes again for a repeat.
    let received = Arc::new(Mutex::new(BTreeMap::<_, BTreeMap<_, _>>::new()));
    let kills_are_over = Arc::new(OnceLock::new());
    let (inboxes, slow_may_answer) = (received.clone(), kills_are_over.clone());
    let server = Endpoint::start(move |seen| {
        let [to, id] = ["AS2-To", "Message-ID"].map(|it| seen.headers.get(it).unwrap().to_owned());
        if to == SLOW_PARTNER {
            slow_may_answer.wait();
        }
        let (content, receipt) = Partner::open(seen);
        inboxes
            .lock()
            .unwrap()
            .entry(to)
            .or_default()
            .insert(id, String::from_utf8(content).unwrap());
        Reply::Full(200, receipt)
    });
    let config =
        sender(&server.url, "").replace("[[routes]]", "high_threshold = 2\n[[routes]]") + MIXED;
    let mut hub = Hub::prepare(&config);
    fs::create_dir(hub.path("mixed")).unwrap();
    hub.run();
    import_partners(&hub, &server.url);

    let (mut file, mut expected) = (String::new(), BTreeMap::<_, Vec<_>>::new());
    let receivers = (0..PARTNERS).chain(0..PARTNERS).chain([PARTNERS - 1]);
    for (number, partner) in receivers.enumerate() {
        let interchange = invoice(&format!("EDI{partner}"), number);
        file += &interchange;
        expected.entry(format!("P{partner}")).or_default().push(interchange);
    }
    let total = 2 * PARTNERS as u64 + 1;
    drop_file(&hub, "mixed/invoices.edi", file);
    for least in [1, 300] {
        let stored =
            eventually("more messages", || Some(message_count(&hub)).filter(|it| *it >= least));
        hub.kill();
        assert!(stored < total);
        hub.run();
    }
    kills_are_over.set(()).unwrap();

    hub.wait_for_count("delivered", total as usize);
    assert_eq!(message_count(&hub), total);
    let sorted = |(partner, by_id): (&String, &BTreeMap<String, String>)| {
        let mut interchanges: Vec<_> = by_id.values().cloned().collect();
        interchanges.sort();
        (partner.clone(), interchanges)
    };
    assert!(received.lock().unwrap().iter().map(sorted).eq(expected));
}
