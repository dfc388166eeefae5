//! `consign config apply`, when the hub dies between two of its files.

use std::fs;

use super::strace::Strace;
use crate::harness::Hub;

#[test]
#[ignore = "needs strace"]
fn after_a_kill_at_any_rename_all_files_are_old_or_all_are_new() {
    let mut hub = Hub::prepare("");
    hub.include("partners/*.toml");
    hub.write("git/consign.toml", fs::read(hub.path("consign.toml")).unwrap());
    hub.run();
    let mut outcomes = Vec::new();
    // Two files are staged, then the journal is written, and then the two are renamed.
    for rename in 1..=5 {
        for name in ["a", "b"] {
            let text = format!("[partners.{name}]\nas2_id = '{name}'\ntags = 'try-{rename}'");
            hub.write(&format!("git/partners/{name}.toml"), text);
        }
        let kill = format!("inject=/^rename:error=EIO:signal=SIGKILL:when={rename}");
        let strace = Strace::attach(&hub, &["trace=/^rename", &kill]);
        hub.command(&["config", "apply", "git"]).output().unwrap();
        strace.wait_for("killed by SIGKILL");
        hub.crash_and_restart();
        let partners = hub.items("/partners");
        outcomes.push(partners.iter().filter(|it| it["tags"] == format!("try-{rename}")).count());
    }
    assert_eq!(outcomes, [0, 0, 0, 2, 2]);
}
