//! `consign mailbox fetch`.

use std::fs;
use std::process::{Child, Stdio};

use super::*;
use crate::harness::eventually;

fn fetch(hub: &Hub) -> String {
    let output = hub.command(&["mailbox", "fetch", "erp", "in"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Killed when it is dropped.
struct Follower(Child);

impl Follower {
    fn start(hub: &Hub) -> Follower {
        let mut command = hub.command(&["mailbox", "fetch", "erp", "in", "--follow"]);
        command.args(["--batch", "4", "--lease", "2s"]).stdout(Stdio::null());
        Follower(command.spawn().unwrap())
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn it_writes_safe_names_overwrites_nothing_and_takes_a_redelivery_as_a_new_copy() {
    let hub = Hub::start(&mailbox(""));
    fs::create_dir(hub.path("in")).unwrap();
    fs::write(hub.path("in/order.edi"), "there before").unwrap();
    let clashing = hub.send("&file_name=order.edi", b"clashing");
    hub.send("&file_name=..%2F..%2F.profile", b"hostile");
    let nameless = hub.send("", &[7; 100_000]);
    assert_eq!(fetch(&hub), format!("in/order-{clashing}.edi\nin/profile\nin/{nameless}\n"));
    hub.wait_for_count("delivered", 3);
    let files = hub.files("in");
    assert_eq!((&files["order.edi"][..], files.len()), (&b"there before"[..], 4));
    assert_eq!(files[&format!("order-{clashing}.edi")], b"clashing");
    assert!(files[&nameless] == [7; 100_000]);

    hub.act(&format!("/deliveries/{nameless}-0/redeliver"));
    assert_eq!(fetch(&hub), format!("in/{nameless}-{nameless}\n"));
}

#[test]
fn each_file_comes_once_although_it_and_the_hub_are_killed_and_the_files_are_taken() {
    const COUNT: usize = 60;
    let mut hub = Hub::start(&mailbox("retry = { attempts = 100, interval = '10ms' }"));
    let mut taken = Vec::new();
    let mut take_until = |hub: &Hub, count: usize| {
        eventually(&format!("{count} files"), || {
            for (name, content) in hub.files("in") {
                fs::remove_file(hub.path("in").join(name)).unwrap();
                taken.push(String::from_utf8(content).unwrap().parse::<usize>().unwrap());
            }
            (taken.len() >= count).then_some(())
        });
    };
    for round in (0..COUNT).step_by(10) {
        (round..round + 10).for_each(|number| _ = hub.send("", number.to_string().as_bytes()));
        let _follower = Follower::start(&hub);
        take_until(&hub, round + 1);
    }
    let follower = Follower::start(&hub);
    hub.crash_and_restart();
    hub.send("", COUNT.to_string().as_bytes());
    hub.wait_for_count("delivered", COUNT + 1);
    let second = hub.command(&["mailbox", "fetch", "erp", "in"]).output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another fetch"));
    drop(follower);
    assert_eq!(fetch(&hub), "");
    take_until(&hub, COUNT + 1);
    taken.sort_unstable();
    assert_eq!(taken, Vec::from_iter(0..=COUNT));
}
