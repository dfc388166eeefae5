//! The directories of pollers and writers, against the hub's own files and each other.

use std::fs;
use std::os::unix::fs::symlink;

use consign_config::SourceSettings;
use consign_connectors::FilePoller;

use crate::site::{PARTIES, Site};

pub fn poller(name: &str, directory: &str, more: &str) -> String {
    format!(
        "[sources.{name}]\ntype = \"file-poller\"\ndirectory = \"{directory}\"\nfrom = \"hub\"\n\
         to = \"acme\"\n{more}\n"
    )
}

pub fn writer(name: &str, directory: &str, more: &str) -> String {
    format!("[targets.{name}]\ntype = \"file-writer\"\ndirectory = \"{directory}\"\n{more}\n")
}

pub fn route(target: &str, conditions: &str) -> String {
    format!("[[routes]]\ntargets = [\"{target}\"]\n{conditions}\n")
}

/// With the files by which a data directory is known, and some links.
fn site() -> Site {
    let site = Site::new();
    site.write("manifest.json", "{}");
    for directory in ["blobs", "secrets"] {
        fs::create_dir(site.path(directory)).unwrap();
    }
    site.write("secrets/password", "hunter2");
    for (link, target) in [("here", "."), ("to-a", "a"), ("password", "secrets/password")] {
        symlink(target, site.path(link)).unwrap();
    }
    site
}

const POSTER: &str = "[targets.erp]\ntype = \"http-poster\"\nurl = \"http://127.0.0.1/\"\n\
                      headers = { X-Key = { file = \"password\" } }\n";

#[test]
fn the_hubs_own_files_are_neither_polled_nor_written_among() {
    let site = site();
    for (entries, expected) in [
        (poller("p", ".", ""), "consign.toml"),
        (poller("p", "here", "file_name = \"*.key\""), "hub.key"),
        (poller("p", "new/..", "file_name = \"*.json\""), "manifest.json"),
        (poller("p", "secrets", "enabled = false") + POSTER, "secrets/password"),
        (poller("p", "keys", ""), "uploaded keys"),
        (poller("p", "here/blobs", ""), "its data"),
        (poller("p", "log-1/000", ""), "its data"),
        (writer("w", "here", ""), "the data directory itself"),
        (writer("w", ".", "file_name = \"blobs/{id}\""), "its data"),
        (poller("p", "a", "") + &poller("q", "to-a", ""), "takes the same files"),
    ] {
        let mistakes = site.mistakes(format!("{PARTIES}{entries}"));
        let [mistake] = &mistakes[..] else { panic!("{entries}: {mistakes:?}") };
        assert!(mistake.contains(".directory: ") && mistake.contains(expected), "{mistake}");
    }
}

#[test]
fn folders_on_a_server_are_checked_for_loops_and_rivals_too() {
    let site = site();
    let pinned = format!("password = 'x'\nhost_key = 'SHA256:{}'", "A".repeat(43));
    for (family, root, login) in [
        ("sftp", "sftp://edi@bank.example", pinned.as_str()),
        ("s3", "s3://bucket", "access_key = 'x'\nsecret_key = 'y'"),
    ] {
        let keys =
            |role, folder| format!("type = '{family}-{role}'\nurl = '{root}/{folder}'\n{login}");
        let poller = |name, folder| {
            format!("[sources.{name}]\n{}\nfrom = 'acme'\nto = 'hub'\n", keys("poller", folder))
        };
        let writer = |folder| {
            let name = "file_name = 'b/{file_name}'";
            format!("[targets.w]\n{}\n{name}\n{}", keys("writer", folder), route("w", ""))
        };
        site.load(format!("{PARTIES}{}{}", poller("p", "a"), writer("a"))).unwrap();
        for (entries, expected) in [
            (poller("p", "a/b/") + &writer("a"), "go round for ever"),
            (poller("p", "a") + &poller("q", "a/"), "takes the same files"),
        ] {
            let mistakes = site.mistakes(format!("{PARTIES}{entries}"));
            let [mistake] = &mistakes[..] else { panic!("{entries}: {mistakes:?}") };
            assert!(mistake.contains(".url: ") && mistake.contains(expected), "{mistake}");
        }
    }
}

#[test]
fn an_sftp_poller_waits_longer_by_default_than_a_file_poller() {
    let remote = "[sources.remote]\ntype = 'sftp-poller'\nurl = 'sftp://edi@bank.example/out'\n\
                  password = 'x'\nfrom = 'acme'\nto = 'hub'\n";
    let config = site().load(format!("{PARTIES}{}{remote}", poller("local", "a", ""))).unwrap();
    let min_age = |name| config.sources[name].settings.polling().unwrap().min_age.as_secs();
    assert_eq!((min_age("local"), min_age("remote")), (1, 10));
}

#[test]
fn a_file_that_would_go_round_for_ever_is_a_mistake() {
    let site = site();
    let two_steps = [
        poller("p", "a", "file_name = \"*.edi\""),
        writer("w", "b", ""),
        route("w", "source = \"p\"\ndocument_type = \"850\""),
        poller("q", "b", ""),
        writer("v", "to-a", "file_name = \"{id}.edi\""),
        route("v", "source = \"q\""),
    ];
    for (entries, expected) in [
        (
            poller("p", "a", "") + &writer("w", "a", "") + &route("w", ""),
            "`p` → target `w` → source `p`",
        ),
        (
            poller("p", "a/acme", "")
                + &writer("w", "to-a", "file_name = \"{to}/{id}\"")
                + &route("w", ""),
            "`p` → target `w` → source `p`",
        ),
        (two_steps.concat(), "`q` → target `v` → source `p` → target `w` → source `q`"),
    ] {
        let mistakes = site.mistakes(format!("{PARTIES}{entries}"));
        let [mistake] = &mistakes[..] else { panic!("{entries}: {mistakes:?}") };
        let key = format!(" sources.{}.directory: ", &expected[1..2]);
        assert!(mistake.contains(&key) && mistake.contains(expected), "{mistake}");
    }
}

#[test]
fn sound_ways_of_sharing_a_directory_are_accepted() {
    let site = site();
    let by_content = [
        poller("p", "a", ""),
        writer("w", "b", ""),
        route("w", "source = \"p\"\ndocument_type = \"850\""),
        poller("q", "b", ""),
        writer("v", "a", ""),
        route("v", "source = \"q\"\ndocument_type = \"810\""),
    ];
    let (all, edi) = (route("w", ""), "file_name = \"*.edi\"");
    for entries in [
        poller("p", "outbox", "") + &writer("w", "inbox", "") + &all,
        poller("p", ".", edi),
        writer("w", ".", "file_name = \"inbox/{file_name}\""),
        poller("p", "a", "") + &writer("w", "a/sent", "") + &all,
        poller("p", "a", "") + &writer("w", "a", "") + &route("w", "direction = \"inbound\""),
        poller("p", "a", edi) + &writer("w", "a", "file_name = \"{file_name}.done\"") + &all,
        poller("p", "a/hub", "") + &writer("w", "a", "file_name = \"{to}/{id}\"") + &all,
        by_content.concat(),
    ] {
        site.load(format!("{PARTIES}{entries}"))
            .unwrap_or_else(|error| panic!("{entries}: {error}"));
    }
}

#[test]
fn unfinished_files_and_litter_are_no_documents_in_any_letter_case() {
    let config = Site::new().load(format!("{PARTIES}{}", poller("p", "a", ""))).unwrap();
    let poller: &FilePoller = config.sources["p"].settings.get().unwrap();
    for name in [".a", "a.edi.TMP", "a.Part", "a.edi.filepart", "Thumbs.db", "~$a.xlsx", "a.edi~"] {
        assert!(!poller.takes_file(name), "{name}");
    }
    for name in ["a", "tmp", "a.tmp.edi", "depart", "thumbs.db.csv", "ORDER~1.EDI"] {
        assert!(poller.takes_file(name), "{name}");
    }
}
