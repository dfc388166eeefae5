//! The manual says what the binary does.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::harness::{eventually, free_port, try_request};

const BINARY: &str = env!("CARGO_BIN_EXE_consign");

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    pages.chain([root.join("README.md")]).map(read).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

/// Ends the hubs that a script has left in the background.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

#[test]
fn the_first_partner_works_as_written() {
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut page = include_str!("../../docs/first-partner.md").to_owned();
    let ports = ["4081", "4090", "4091"].map(|port| (port, free_port()));
    ports.iter().for_each(|(old, new)| page = page.replace(&format!(":{old}"), &format!(":{new}")));
    let [hub, acme] = [0, 2].map(|at| format!("http://127.0.0.1:{}", ports[at].1));
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let run = |script: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(&directory)
            .env("PATH", &path)
            .env("CONSIGN_URL", &hub);
        shell.env("CONSIGN_ADMIN_TOKEN", "choose-a-long-secret").env_remove("CONSIGN_TOKEN");
        let mut child =
            shell.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let group = Group(Pid::from_child(&child));
        assert!(child.wait().unwrap().success(), "{script}");
        group
    };

    let [keys, start, send] = blocks(&page, "sh")[..] else { panic!("the page has other steps") };
    run(keys);
    for (name, config) in ["hub", "acme"].into_iter().zip(blocks(&page, "toml")) {
        fs::write(directory.path().join(name).join("consign.toml"), config).unwrap();
    }
    let _hubs = run(start);
    for url in [&hub, &acme] {
        eventually(url, || {
            try_request("GET", &format!("{url}/readyz"), &[], b"")
                .ok()
                .filter(|it| it.status == 200)
        });
    }
    run(send);
    let delivered =
        eventually("the file", || fs::read(directory.path().join("acme/inbox/order.edi")).ok());
    assert_eq!(delivered, b"a first order\n");
}

#[test]
fn every_command_and_option_in_the_manual_exists() {
    let mut commands = std::collections::BTreeSet::new();
    for (_, page) in pages() {
        let inline =
            page.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
        let lines = blocks(&page, "sh")
            .into_iter()
            .flat_map(str::lines)
            .flat_map(|line| line.split(['|', '#', '>']));
        commands.extend(
            inline
                .chain(lines)
                .filter_map(|text| text.trim().strip_prefix("consign ").map(str::to_owned)),
        );
    }
    assert!(commands.len() > 50, "{commands:?}");
    for command in commands {
        let words: Vec<&str> =
            command.split_whitespace().map(|word| word.trim_matches(['[', ']'])).collect();
        let is_name = |word: &&&str| {
            !word.starts_with('-')
                && word.chars().all(|c| c.is_ascii_lowercase() || "-2".contains(c))
        };
        let names: Vec<_> = words.iter().take_while(is_name).take(2).collect();
        let output = Command::new(BINARY).args(names).arg("--help").output().unwrap();
        assert!(output.status.success(), "consign {command}");
        let help = String::from_utf8(output.stdout).unwrap();
        for option in words.iter().filter(|word| word.starts_with("--")) {
            assert!(
                help.contains(option.split('=').next().unwrap()),
                "{option} in consign {command}"
            );
        }
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter(|line| line.starts_with('#'));
            let has_section = section.is_empty()
                || headings.any(|line| anchor(line.trim_start_matches('#')) == section);
            if !target.exists() || !has_section {
                broken.push(format!("{link} in {}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
