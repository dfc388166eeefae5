use std::sync::{Arc, Barrier};

use consign_net::pool;
use futures_lite::future::zip;

use crate::support::on_glommio;

#[test]
fn jobs_run_side_by_side_while_the_reactor_goes_on() {
    let barrier = Arc::new(Barrier::new(2));
    let meet = |value: u8| {
        let barrier = Arc::clone(&barrier);
        pool::run(move || (barrier.wait(), value).1)
    };
    assert_eq!(on_glommio(zip(meet(1), meet(2))), (1, 2));
}

#[test]
fn more_jobs_than_the_queue_holds_all_finish() {
    let total = on_glommio(async {
        let spawn = |number: u64| glommio::spawn_local(pool::run(move || number)).detach();
        let mut total = 0;
        for task in (0..10_000).map(spawn).collect::<Vec<_>>() {
            total += task.await.unwrap();
        }
        total
    });
    assert_eq!(total, 49_995_000);
}
