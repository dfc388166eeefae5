//! `consign config apply`, when the hub dies between two of its files.

use std::fs;

use super::strace::Strace;
use crate::harness::Hub;

#[test]
#[ignore = "needs strace"]
fn after_a_kill_all_files_are_old_or_all_are_new() {
    let mut hub = Hub::prepare("");
    hub.include("partners/*.toml");
    hub.write("git/consign.toml", fs::read(hub.path("consign.toml")).unwrap());
    hub.run();
    let mut outcomes = Vec::new();
    // The second rename stages the second file. The first unlink follows the first replacement.
    for (call, when) in [("rename", 2), ("unlink", 1)] {
        for name in ["a", "b"] {
            let text = format!("[partners.{name}]\nas2_id = '{name}'\ntags = '{call}'");
            hub.write(&format!("git/partners/{name}.toml"), text);
        }
        let kill = format!("inject=/^{call}:error=EIO:signal=SIGKILL:when={when}");
        let strace = Strace::attach(&hub, &[&format!("trace=/^{call}"), &kill]);
        hub.command(&["config", "apply", "git"]).output().unwrap();
        strace.wait_for("killed by SIGKILL");
        hub.crash_and_restart();
        let partners = hub.items("/partners");
        outcomes.push(partners.iter().filter(|it| it["tags"] == call).count());
    }
    assert_eq!(outcomes, [0, 2]);
}
