use std::cell::Cell;
use std::future::poll_fn;
use std::io::Write;
use std::net::TcpListener;
use std::rc::Rc;
use std::time::{Duration, Instant};

use consign_reactor::{TcpStream, pause, sleep, spawn};
use futures_lite::future::or;

use crate::on_each_backend;

#[test]
fn each_of_many_timers_ends_and_none_early() {
    on_each_backend(async || {
        let wait = |number: u64| {
            spawn(async move {
                let (started, duration) =
                    (Instant::now(), Duration::from_micros(number * 7919 % 450_000));
                or(sleep(Duration::MAX), sleep(duration)).await;
                started.elapsed() >= duration
            })
        };
        for task in (0..3000).map(wait).collect::<Vec<_>>() {
            assert!(task.await);
        }
    });
}

#[test]
fn a_task_that_only_pauses_lets_input_through() {
    on_each_backend(async || {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let has_read = Rc::new(Cell::new(false));
        let flag = has_read.clone();
        spawn(async move { flag.set(poll_fn(|cx| stream.poll_read(cx, &mut [0])).await.is_ok()) });
        pause().await;
        listener.accept().unwrap().0.write_all(b"x").unwrap();
        // Fewer than either backend runs before it looks for I/O by itself.
        for _ in 0..20 {
            pause().await;
        }
        assert!(has_read.get());
    });
}
