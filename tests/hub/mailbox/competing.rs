//! Four clients compete for one mailbox while they, and the hub, die. On a cluster each request
//! goes to the other node than the one before.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::*;
use crate::harness::{PATIENCE, eventually, try_request};

const GROUPS: usize = 8;
const MESSAGES: usize = 120;

/// What the clients have seen. A document is the number of its message.
#[derive(Default)]
struct Ledger {
    /// By group, in the order of the downloads under leases that were later acknowledged.
    accepted: BTreeMap<usize, BTreeMap<u64, usize>>,
    /// For each message, the claim whose acknowledgement the hub has confirmed.
    confirmed: BTreeMap<usize, u64>,
    /// Every claim: the message, and the number of its attempt.
    claims: BTreeSet<(usize, u64)>,
    downloads: u64,
    deaths: usize,
}

struct Client<'a> {
    /// One for each node.
    origins: [String; 2],
    requests: usize,
    ledger: &'a Mutex<Ledger>,
    is_over: &'a AtomicBool,
    random: fastrand::Rng,
}

impl Client<'_> {
    /// Repeats the request for as long as the hub is away.
    fn call(&mut self, method: &str, path: &str, body: &[u8]) -> Option<Answer> {
        let (bearer, started) = (format!("Bearer {TOKEN}"), Instant::now());
        while !self.is_over.load(Relaxed) && started.elapsed() < PATIENCE {
            self.requests += 1;
            let url = format!("{}{path}", self.origins[self.requests % 2]);
            match try_request(method, &url, &[("Authorization", &bearer)], body) {
                Ok(answer) if answer.status != 503 => return Some(answer),
                _ => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        None
    }

    fn work(&mut self, is_mortal: bool) -> Option<()> {
        loop {
            let path = "/api/v1/mailboxes/erp/claim?limit=3&wait=200ms&lease=1s";
            let claimed = self.call("POST", path, b"")?.expect(200);
            for item in claimed["items"].as_array().unwrap() {
                let (number, attempt, turn) = self.download(item)?;
                if is_mortal && self.random.u8(..6) == 0 {
                    self.ledger.lock().unwrap().deaths += 1;
                    break;
                }
                let path = "/api/v1/mailboxes/erp/acknowledge";
                let answer = self.call("POST", path, &leases(&[item]))?;
                if answer.status != 409 {
                    answer.expect(200);
                    let mut ledger = self.ledger.lock().unwrap();
                    assert_eq!(
                        ledger.confirmed.insert(number, attempt),
                        None,
                        "{number} came twice"
                    );
                    ledger.accepted.entry(number % GROUPS).or_default().insert(turn, number);
                }
            }
        }
    }

    fn download(&mut self, item: &Value) -> Option<(usize, u64, u64)> {
        let document = self.call("GET", item["payload_url"].as_str().unwrap(), b"")?;
        let (number, attempt) = (document.text().parse().unwrap(), item["attempt"].as_u64()?);
        let mut ledger = self.ledger.lock().unwrap();
        assert!(ledger.claims.insert((number, attempt)), "two clients have one claim on {number}");
        ledger.downloads += 1;
        Some((number, attempt, ledger.downloads))
    }
}

/// Ends the clients also when the test fails.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn every_delivery_arrives_in_its_groups_order_and_none_after_its_acknowledgement() {
    let retry = "retry = { attempts = 1000, interval = '10ms', backoff = 1 }";
    let mut hub = Hub::start(&mailbox(&format!("queue = 'sequential'\n{retry}")));
    let (ledger, is_over) = (Mutex::new(Ledger::default()), AtomicBool::new(false));
    let confirmed = |count| {
        let has_come = || (ledger.lock().unwrap().confirmed.len() >= count).then_some(());
        eventually(&format!("{count} acknowledgements"), has_come);
    };
    std::thread::scope(|scope| {
        let _ending = Ending(&is_over);
        for number in 0..4 {
            let mut client = Client {
                origins: [hub.url(""), hub.url("")],
                requests: number,
                ledger: &ledger,
                is_over: &is_over,
                random: fastrand::Rng::with_seed(number as u64),
            };
            scope.spawn(move || client.work(number < 2));
        }
        for number in 0..MESSAGES {
            hub.send(&format!("&group=g{}", number % GROUPS), number.to_string().as_bytes());
            if number % 50 == 49 {
                confirmed(number - 30);
                hub.crash_and_restart();
            }
        }
        confirmed(MESSAGES);
    });

    let ledger = ledger.into_inner().unwrap();
    assert!(ledger.deaths > 0, "no client died");
    for (group, accepted) in ledger.accepted {
        let expected = Vec::from_iter((group..MESSAGES).step_by(GROUPS));
        assert_eq!(Vec::from_iter(accepted.into_values()), expected);
    }
    for (number, attempt) in ledger.claims {
        assert!(attempt <= ledger.confirmed[&number], "{number} came after its acknowledgement");
    }
    hub.wait_for_count("delivered", MESSAGES);
    assert_eq!(claim(&hub, ""), [Value::Null; 0]);
    assert_eq!(hub.items("/queues")[0]["down_since"], Value::Null);
}
