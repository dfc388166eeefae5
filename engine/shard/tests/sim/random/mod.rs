//! Random work under random faults, checked against a model. One seed decides everything.
//!
//! `CONSIGN_SEEDS=17` replays a seed and prints its story; `CONSIGN_SEEDS=0..100000` runs a range.

mod applications;
mod ending;
mod faults;
mod model;
mod readers;
mod targets;
mod users;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::catch_unwind;

use world::World;

const SEEDS_VARIABLE: &str = "CONSIGN_SEEDS";
const QUICK_SEEDS: Range<u64> = 0..60;
const FAILURES_MAX: usize = 20;
const SEEDS_PER_REPORT: u64 = 10_000;

/// A run of seeds in which one of these never happens proves less than it seems to.
const MUST_HAPPEN: [&str; 34] = [
    "attempt interrupted",
    "blob read back",
    "bulk action on an error",
    "claim with the message",
    "clock set back to a stored ID",
    "clock set back",
    "clock set forward",
    "corrected copy",
    "crash in a checkpoint",
    "crash in recovery",
    "crash in retention",
    "exit on a failed write or sync",
    "exit on a full disk",
    "follower overtaken by retention",
    "kill",
    "lease acknowledged",
    "lease outlasted a crash",
    "lease refused",
    "message copied forward",
    "message reduced to its key",
    "message removed",
    "power loss",
    "push-back",
    "receipt before the answer",
    "receipt too late",
    "repeat",
    "receipt undelivered",
    "request repeated",
    "resend",
    "second copy confirmed",
    "second copy prevented",
    "staged file found again",
    "stall",
    "torn tail",
];

/// How often each thing happened.
type Tally = BTreeMap<&'static str, u64>;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var(SEEDS_VARIABLE) else { return QUICK_SEEDS };
    let number = |text: &str| text.parse().expect("a seed such as 17, or a range such as 0..1000");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

fn simulate(seed: u64, is_verbose: bool) -> Tally {
    let world = World::new(seed, is_verbose);
    world.live_through_faults();
    world.finish_all_work();
    world.outlive_retention();
    world.close()
}

#[test]
fn no_seed_breaks_a_promise() {
    let (seeds, mut total, mut failed) = (seeds(), Tally::new(), Vec::new());
    let count = seeds.end - seeds.start;
    for seed in seeds {
        match catch_unwind(|| simulate(seed, count == 1)) {
            Ok(tally) => tally.iter().for_each(|(&what, n)| *total.entry(what).or_default() += n),
            Err(_) => {
                println!("replay with: {SEEDS_VARIABLE}={seed} cargo test -p consign-core no_seed");
                failed.push(seed);
            }
        }
        if failed.len() == FAILURES_MAX {
            break;
        }
        if (seed + 1).is_multiple_of(SEEDS_PER_REPORT) {
            println!("at seed {seed}, {} have failed", failed.len());
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    println!("{count} seeds: {total:#?}");
    if count >= QUICK_SEEDS.end {
        let missing: Vec<_> =
            MUST_HAPPEN.iter().filter(|&what| !total.contains_key(what)).collect();
        assert!(missing.is_empty(), "never happened: {missing:?}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(simulate(7, false), simulate(7, false));
}
