//! Settings that OpenAS2 takes only from Java's command line, as its start scripts give them.

use super::{Installation, files};

const SCRIPTS: [&str; 5] =
    ["start-openas2.sh", "start-openas2.bat", "openas2.d", "openas2.service", "install_winsvc.bat"];
const SELF_SIGNED_OPTION: &str = "-Dorg.openas2.cert.TrustSelfSignedCN=";

impl Installation {
    /// The hosts at which OpenAS2 takes any certificate that bears the host's name, in lower case.
    /// It looks for a host anywhere in this text, so the text is not split.
    pub fn self_signed_hosts(&self) -> String {
        let mut hosts = Vec::new();
        // No script is needed: OpenAS2 may be started in some other way.
        for script in SCRIPTS.iter().filter_map(|name| files::read(&self.path(name)).ok()) {
            let script = String::from_utf8_lossy(&script);
            let commands = script.lines().filter(|line| !is_comment(line));
            for (_, rest) in commands.filter_map(|line| line.split_once(SELF_SIGNED_OPTION)) {
                hosts.extend(rest.split_whitespace().next().map(str::to_ascii_lowercase));
            }
        }
        hosts.join(",")
    }
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start().to_ascii_lowercase();
    ["#", "::", "rem "].iter().any(|mark| line.starts_with(mark))
}
