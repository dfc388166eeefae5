use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use consign_reactor::pool;
use futures_lite::future::zip;

use crate::on_each_backend;

#[test]
fn jobs_run_side_by_side_while_the_reactor_goes_on() {
    let barrier = Arc::new(Barrier::new(2));
    let meet = |value: u8| {
        let barrier = Arc::clone(&barrier);
        pool::run(move || (barrier.wait(), value).1)
    };
    on_each_backend(async || assert_eq!(zip(meet(1), meet(2)).await, (1, 2)));
}

#[test]
fn more_jobs_than_there_are_threads_all_finish() {
    on_each_backend(async || {
        let spawn = |number: u64| consign_reactor::spawn(pool::run(move || number));
        let mut total = 0;
        for task in (0..10_000).map(spawn).collect::<Vec<_>>() {
            total += task.await;
        }
        assert_eq!(total, 49_995_000);
    });
}

#[test]
fn jobs_that_hang_use_up_only_their_own_share_and_are_reported() {
    on_each_backend(async || {
        let (release, released) = crossbeam_channel::bounded::<()>(0);
        let (share, hangs) = (pool::Share::new(20), Arc::new(AtomicUsize::new(0)));
        let spawn = |_| {
            let (share, hangs, released) = (share.clone(), hangs.clone(), released.clone());
            consign_reactor::spawn(async move {
                let on_hang = || _ = hangs.fetch_add(1, Ordering::SeqCst);
                share
                    .run_watched(move || _ = released.recv(), Duration::from_millis(5), on_hang)
                    .await;
            })
        };
        let tasks: Vec<_> = (0..50).map(spawn).collect();
        while hangs.load(Ordering::SeqCst) < 20 {
            consign_reactor::sleep(Duration::from_millis(20)).await;
        }
        assert_eq!(zip(pool::run(|| 1), pool::Share::new(1).run(|| 2)).await, (1, 2));
        assert_eq!(hangs.load(Ordering::SeqCst), 20);
        drop(release);
        for task in tasks {
            task.await;
        }
    });
}
