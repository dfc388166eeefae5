//! The writer's rename, when the hub dies at it or a file server misreports it.

use std::fs;
use std::path::PathBuf;

use super::strace::Strace;
use crate::fixtures::{QUICK_RETRY, names};
use crate::folder_faults::inbox;
use crate::harness::{Hub, eventually, history};

/// Leaves the hub dead, with the file logged under its temporary name. Returns the message's ID.
fn kill_at_the_rename(hub: &mut Hub) -> String {
    hub.act("/services/inbox/stop");
    let id = hub.send("&file_name=a", b"order");
    let strace =
        Strace::attach(hub, &["trace=renameat2", "inject=renameat2:error=EIO:signal=SIGKILL"]);
    // The answer may not get out before the hub dies.
    let _ = hub.command(&["services", "start", "inbox"]).output().unwrap();
    strace.wait_for("killed by SIGKILL");
    hub.kill();
    assert!(matches!(&names(hub, "inbox")[..], [name] if name.ends_with(".tmp")));
    id
}

fn replace_the_inbox(hub: &Hub) {
    fs::rename(hub.path("inbox"), hub.path("away")).unwrap();
    fs::create_dir(hub.path("inbox")).unwrap();
}

#[track_caller]
fn wait_until_in_doubt(hub: &Hub, id: &str) {
    eventually("the doubt", || {
        let message = hub.message(id);
        assert_ne!(message["status"], "delivered", "there is no such file");
        history(&message).contains("cannot tell whether").then_some(())
    });
}

#[test]
#[ignore = "needs strace"]
fn a_missing_temporary_file_proves_nothing_in_another_directory() {
    let mut hub = Hub::start(&inbox(&QUICK_RETRY.replace("20ms", "300ms")));
    let id = kill_at_the_rename(&mut hub);
    replace_the_inbox(&hub);
    hub.run();
    wait_until_in_doubt(&hub, &id);
    assert_eq!(names(&hub, "inbox"), [""; 0]);

    fs::rename(hub.path("away"), hub.path("inbox")).unwrap();
    hub.wait_for(&id, "delivered");
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
#[ignore = "needs strace"]
fn a_file_in_doubt_holds_up_no_other_and_is_written_again_only_when_a_person_confirms() {
    let mut hub = Hub::start(&inbox("retry = { attempts = 2, interval = \"20ms\" }"));
    let id = kill_at_the_rename(&mut hub);
    // The new directory may well get the old one's inode number.
    fs::remove_dir_all(hub.path("inbox")).unwrap();
    fs::create_dir(hub.path("inbox")).unwrap();
    hub.run();
    wait_until_in_doubt(&hub, &id);
    hub.wait_for(&id, "error");
    hub.wait_for(&hub.send("&file_name=b", b"another"), "delivered");

    assert_eq!(hub.api("POST", &format!("/messages/{id}/redeliver"), b"").status, 409);
    assert_eq!(names(&hub, "inbox"), ["b"]);
    hub.act(&format!("/messages/{id}/redeliver?confirm=true"));
    hub.wait_for(&id, "delivered");
    assert_eq!(names(&hub, "inbox"), ["a", "b"]);
}

/// Holds the hub's rename, lets `meanwhile` act on the temporary file, and answers with `error`.
fn misreport_the_rename(error: &str, meanwhile: impl FnOnce(&Hub, PathBuf)) -> Hub {
    let hub = Hub::start(&inbox(&QUICK_RETRY.replace("20ms", "1s")));
    hub.act("/services/inbox/stop");
    let id = hub.send("&file_name=a", b"order");
    let inject = format!("inject=renameat2:error={error}:signal=SIGSTOP");
    let strace = Strace::attach(&hub, &["trace=renameat2", &inject]);
    let mut start = hub.command(&["services", "start", "inbox"]);
    let mut start = start.stdout(std::process::Stdio::null()).spawn().unwrap();
    strace.wait_for("(INJECTED)");
    strace.wait_for("stopped by SIGSTOP");
    drop(strace);
    meanwhile(&hub, hub.path("inbox").join(&names(&hub, "inbox")[0]));
    hub.signal(rustix::process::Signal::CONT);
    start.wait().unwrap();
    hub.wait_for(&id, "delivered");
    hub
}

#[test]
#[ignore = "needs strace"]
fn a_rename_that_reports_an_error_but_took_effect_makes_one_copy() {
    for error in ["EIO", "ENOENT", "EEXIST"] {
        let rename = |hub: &Hub, temporary| fs::rename(temporary, hub.path("inbox/a")).unwrap();
        assert_eq!(names(&misreport_the_rename(error, rename), "inbox"), ["a"], "{error}");
    }
    let consume = |hub: &Hub, temporary| fs::rename(temporary, hub.path("consumed")).unwrap();
    assert_eq!(names(&misreport_the_rename("ETIMEDOUT", consume), "inbox"), [""; 0]);
}

#[test]
#[ignore = "needs strace"]
fn a_rename_that_really_failed_is_made_good() {
    for error in ["EIO", "EACCES"] {
        assert_eq!(names(&misreport_the_rename(error, |_, _| ()), "inbox"), ["a"], "{error}");
    }
    let clear_away = |_: &Hub, temporary| fs::remove_file(temporary).unwrap();
    assert_eq!(misreport_the_rename("ENOENT", clear_away).files("inbox")["a"], b"order");
}
