//! A data directory on a file system that refuses direct I/O.

use std::fs;
use std::process::Command;

use super::shares::enter_private_mounts;
use crate::backends::{assert_works_on, hub_with_io};

#[test]
#[ignore = "needs root"]
fn the_hub_uses_ordinary_writes_and_loses_nothing_in_a_crash() {
    enter_private_mounts();
    let mut hub = hub_with_io("auto");
    let data = hub.path("");
    let files: Vec<_> = fs::read_dir(&data)
        .unwrap()
        .map(|it| it.unwrap().path())
        .map(|it| (fs::read(&it).unwrap(), it))
        .collect();
    assert!(
        Command::new("mount").args(["-t", "ramfs", "ramfs"]).arg(&data).status().unwrap().success()
    );
    files.iter().for_each(|(content, path)| fs::write(path, content).unwrap());

    hub.run();
    assert_works_on(&hub, "epoll", "not io_uring");
    hub.crash_and_restart();
    assert_works_on(&hub, "epoll", "not io_uring");
    assert_eq!(hub.files("inbox").len(), 2);
    hub.kill();
    assert!(Command::new("umount").arg("--lazy").arg(&data).status().unwrap().success());
}
