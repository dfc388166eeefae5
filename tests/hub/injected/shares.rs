//! Shares that are unmounted or hang.

use std::ffi::CString;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::thread::UnshareFlags;

use crate::fixtures::{QUICK_RETRY, names, noise, outbox};
use crate::folder_faults::{
    assert_ready, inbox, open_alerts, poller, service, wait_for_alert, wait_for_no_alert,
};
use crate::harness::{Endpoint, Hub, Reply, eventually, history};

#[track_caller]
fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

/// Gives this thread, and the processes that it starts, mounts of their own.
#[expect(unsafe_code, reason = "unshare has no safe wrapper")]
pub(super) fn enter_private_mounts() {
    // SAFETY: the table of descriptors, which is what makes the call unsafe, stays shared.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNS) }.expect("the test runs as root");
    run(Command::new("mount").args(["--make-rprivate", "/"]));
}

/// Unmounts when dropped.
struct Mount {
    point: PathBuf,
    /// Closing it fails the calls that hang.
    fuse: Option<File>,
}

impl Mount {
    fn bind(from: &Path, point: &Path) -> Mount {
        run(Command::new("mount").arg("--bind").args([from, point]));
        Mount { point: point.into(), fuse: None }
    }

    /// The directory `server` appears at `share`.
    fn share(hub: &Hub) -> Mount {
        for name in ["server", "share"] {
            fs::create_dir_all(hub.path(name)).unwrap();
        }
        Mount::bind(&hub.path("server"), &hub.path("share"))
    }

    /// A FUSE file system that nobody serves.
    #[expect(unsafe_code, reason = "mount(8) would itself hang on it")]
    fn hung(point: &Path) -> Mount {
        fs::create_dir_all(point).unwrap();
        let fuse = File::options().read(true).write(true).open("/dev/fuse").unwrap();
        let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", fuse.as_raw_fd());
        let [path, options] =
            [point.to_str().unwrap(), &options].map(|it| CString::new(it).unwrap());
        // SAFETY: all four are C strings that outlive the call.
        let result = unsafe {
            libc::mount(
                c"hung".as_ptr(),
                path.as_ptr(),
                c"fuse".as_ptr(),
                0,
                options.as_ptr().cast(),
            )
        };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
        Mount { point: point.into(), fuse: Some(fuse) }
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        self.fuse = None;
        let _ =
            Command::new("umount").args(["--lazy", "--no-canonicalize"]).arg(&self.point).status();
    }
}

fn inbox_in(directory: &str) -> String {
    inbox(&QUICK_RETRY.replace("20ms", "500ms"))
        .replace("directory = \"inbox\"", &format!("directory = \"{directory}\""))
}

#[track_caller]
fn wait_until_refused(hub: &Hub, id: &str, text: &str) {
    eventually("the refusal", || {
        assert_eq!(names(hub, "share"), [""; 0], "the mount point was written into");
        history(&hub.message(id)).contains(text).then_some(())
    });
}

#[test]
#[ignore = "needs root, for mounts"]
fn an_unmounted_share_is_not_written_into_even_after_a_restart() {
    enter_private_mounts();
    for (directory, on_server) in [("share", "server"), ("share/edi/in", "server/edi/in")] {
        let mut hub = Hub::prepare(&inbox_in(directory));
        let share = Mount::share(&hub);
        hub.run();
        hub.wait_for(&hub.send("&file_name=a", b"order"), "delivered");
        drop(share);
        let first = hub.send("&file_name=b", b"order");
        wait_until_refused(&hub, &first, "nothing is mounted");
        wait_for_alert(&hub, "target_failed", "nothing is mounted");

        hub.kill();
        // As systemd does for `ReadWritePaths=`, mounted or not.
        let onto_itself = Mount::bind(&hub.path("share"), &hub.path("share"));
        hub.run();
        let second = hub.send("&file_name=c", b"order");
        eventually("the fault", || service(&hub, "inbox")["missing_mount"].as_str().map(drop));
        assert_ne!(hub.message(&second)["status"], "delivered");
        assert_eq!(names(&hub, "share"), [""; 0]);
        drop(onto_itself);

        let _share = Mount::share(&hub);
        hub.wait_for_count("delivered", 3);
        assert_eq!(names(&hub, on_server), ["a", "b", "c"]);
        wait_for_no_alert(&hub, "target_failed");
        hub.kill();
    }
}

#[test]
#[ignore = "needs root, for mounts"]
fn a_share_that_is_gone_for_good_can_be_forgotten() {
    enter_private_mounts();
    let source = outbox("").replace("\"outbox\"", "\"share/out\"");
    let mut hub = Hub::prepare(&(source + &inbox_in("share/in")));
    let share = Mount::share(&hub);
    hub.run();
    hub.wait_for(&hub.send("&file_name=a", b"order"), "delivered");
    assert_eq!(hub.api("POST", "/services/inbox/forget-mount", b"").status / 100, 4);
    hub.kill();
    drop(share);
    hub.run();
    assert_eq!(names(&hub, "share"), [""; 0], "the mount point was written into");
    assert_ready(&hub);
    wait_for_alert(&hub, "source_failed", "consign services forget-mount outbox");
    wait_for_alert(&hub, "target_failed", "consign services forget-mount inbox");

    for name in ["outbox", "inbox"] {
        assert!(
            hub.command(&["services", "forget-mount", name]).output().unwrap().status.success()
        );
    }
    eventually("the new outbox", || fs::write(hub.path("share/out/b"), "order").ok());
    eventually("the file", || hub.files("share/in").remove("b"));
    wait_for_no_alert(&hub, "source_failed");
    wait_for_no_alert(&hub, "target_failed");
    assert!(hub.get("/audit").to_string().contains("mount_forgotten"));
}

#[test]
#[ignore = "needs root, for mounts"]
fn a_share_of_fstab_is_waited_for_even_if_the_hub_has_never_seen_it() {
    enter_private_mounts();
    let mut hub = Hub::prepare(&inbox_in("share/in"));
    fs::create_dir(hub.path("share")).unwrap();
    let point =
        hub.path("share").canonicalize().unwrap().display().to_string().replace(' ', "\\040");
    fs::create_dir(hub.path("etc")).unwrap();
    fs::write(hub.path("etc/fstab"), format!("files:/edi {point} nfs4 defaults 0 0\n")).unwrap();
    // An overlay, since not every machine has a file to bind over.
    let layers = format!("lowerdir={}:/etc", hub.path("etc").display());
    run(Command::new("mount").args(["-t", "overlay", "overlay", "-o", &layers, "/etc"]));
    let _etc = Mount { point: "/etc".into(), fuse: None };
    hub.run();
    let id = hub.send("&file_name=a", b"order");
    wait_until_refused(&hub, &id, "is not mounted");

    let _share = Mount::share(&hub);
    hub.wait_for(&id, "delivered");
    assert_eq!(names(&hub, "server/in"), ["a"]);
    hub.kill();
}

#[test]
#[ignore = "needs root and FUSE"]
fn a_hung_share_holds_up_only_its_own_source_and_target() {
    enter_private_mounts();
    let server = Endpoint::start(|_| Reply::Status(200));
    let config = format!(
        "{}{}[targets.slow]\ntype = \"file-writer\"\ndirectory = \"share/in\"\nconcurrency = 64\n\
         retry = {{ interval = \"200ms\", backoff = 1.0, attempts = 200 }}\n\
         [[routes]]\ngroup = \"slow\"\ntargets = [\"slow\"]\n\
         [targets.erp]\ntype = \"http-poster\"\nurl = \"{}\"\n\
         [targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [[routes]]\nsource = \"outbox\"\ntargets = [\"inbox\", \"erp\"]\n",
        outbox(""),
        poller("stuck").replace("\"stuck\"", "\"share/out\""),
        server.url.replace("127.0.0.1", "localhost"),
    );
    let mut hub = Hub::start(&config);
    let hung = Mount::hung(&hub.path("share"));
    let ids: Vec<_> =
        (0..20).map(|n| hub.send(&format!("&group=slow&file_name={n}"), &noise(100_000))).collect();
    let pass_a_file = |hub: &Hub, name: &str| {
        fs::write(hub.path("outbox").join(name), "order").unwrap();
        eventually("the other poller and writer", || hub.files("inbox").remove(name));
    };
    pass_a_file(&hub, "a");
    server.wait_for(1);
    wait_for_alert(&hub, "target_failed", "has not answered");
    wait_for_alert(&hub, "source_failed", "has not answered");
    for (name, is_healthy) in [("slow", false), ("stuck", false), ("inbox", true), ("outbox", true)]
    {
        assert_eq!(service(&hub, name)["healthy"], is_healthy, "{name}");
    }
    assert_eq!(open_alerts(&hub, "target_failed").len(), 1);
    for id in &ids {
        let delivery = &hub.message(id)["deliveries"][0];
        assert_eq!((&delivery["state"], &delivery["attempts"]), (&"delivering".into(), &1.into()));
    }

    // None of these may wait for the share.
    assert_ready(&hub);
    hub.reconfigure(&config.replace("50ms", "60ms"));
    hub.act("/services/stuck/stop");
    hub.act("/services/stuck/start");
    wait_for_alert(&hub, "source_failed", "has not answered");
    assert!(hub.stop().success());
    // Not earlier: the kernel lets no process end while it waits behind another's look-up of a name.
    let check = hub.command(&["check"]).output().unwrap();
    assert!(check.status.success());
    assert!(String::from_utf8_lossy(&check.stderr).contains("does not answer"));
    hub.run();
    pass_a_file(&hub, "b");

    drop(hung);
    hub.wait_for_count("delivered", 22);
    assert_eq!(names(&hub, "share/in").len(), 20);
    wait_for_no_alert(&hub, "target_failed");
    wait_for_no_alert(&hub, "source_failed");
}
