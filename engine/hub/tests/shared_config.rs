//! A cluster's configuration in a control store that several nodes share.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use consign_cms::KeyKind;
use consign_config::{Config, Kinds, keys};
use consign_control::{Control, SqliteStore};
use consign_hub::{SharedConfig, SharedConfigError};
use tempfile::TempDir;

const TEXT: &str = "[smtp]\nurl = 'smtp://127.0.0.1'\nfrom = 'hub@example.com'\nusername = 'hub'\n\
                    password = { file = 'password.txt' }\n";

struct Site {
    root: TempDir,
    control: Control,
}

impl Site {
    /// The first node's files are in `first`, and another node's copy goes to `node`.
    fn new() -> Site {
        let root = tempfile::tempdir().unwrap();
        for directory in ["first/keys", "node"] {
            fs::create_dir_all(root.path().join(directory)).unwrap();
        }
        let control = Control::new(Arc::new(SqliteStore::open(root.path()).unwrap()));
        let site = Site { root, control };
        fs::write(site.path("first/password.txt"), "first secret").unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn read_from_disk(&self, text: &str) -> Config {
        Config::from_text(text, &self.path("first/consign.toml"), &Kinds::default()).unwrap()
    }

    fn seed(&self, text: &str) -> bool {
        SharedConfig::seed(&self.control, &self.read_from_disk(text)).unwrap()
    }

    fn load(&self) -> Option<Config> {
        let copy = self.path("node/consign.toml");
        SharedConfig::load(&self.control, &Kinds::default(), &copy).unwrap()
    }

    fn node_files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("node")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn certificate() -> Vec<u8> {
    let identity = keys::generate("acme", 365, KeyKind::Rsa2048).unwrap();
    identity.certificate().x509().to_pem().unwrap()
}

#[test]
fn a_node_needs_no_file_of_the_first_one_and_writes_only_the_text() {
    let site = Site::new();
    assert!(site.load().is_none());
    assert!(site.seed(TEXT));
    assert!(!site.seed(&format!("{TEXT}# from a node that came second\n")));
    fs::remove_dir_all(site.path("first")).unwrap();

    let config = site.load().unwrap();
    let contents = config.file_contents().unwrap();
    assert_eq!(contents[&site.path("first/password.txt")], b"first secret");
    assert_eq!(config.directory(), site.path("first"));
    assert_eq!(site.node_files(), ["consign.toml"]);
    assert_eq!(fs::read_to_string(site.path("node/consign.toml")).unwrap(), TEXT);
}

#[test]
fn of_two_changes_to_one_version_the_second_is_refused() {
    let site = Site::new();
    site.seed(TEXT);
    let replace = |base, comment| {
        SharedConfig::replace(
            &site.control,
            base,
            &site.read_from_disk(&format!("{TEXT}{comment}")),
        )
    };
    assert_eq!(replace(1, "").unwrap(), 1, "nothing differs");
    assert_eq!(replace(1, "# by Ann").unwrap(), 2);
    assert!(matches!(replace(1, "# by Bob"), Err(SharedConfigError::Conflict)));
    assert!(site.load().unwrap().texts().main.ends_with("# by Ann"));
}

#[test]
fn only_a_copy_that_was_edited_is_kept() {
    let site = Site::new();
    site.seed(TEXT);
    site.load();
    SharedConfig::replace(&site.control, 1, &site.read_from_disk(&format!("{TEXT}# new"))).unwrap();
    site.load();
    assert_eq!(site.node_files(), ["consign.toml"]);

    fs::write(site.path("node/consign.toml"), "# by hand").unwrap();
    site.load();
    assert_eq!(fs::read_to_string(site.path("node/consign.toml.old")).unwrap(), "# by hand");
}

#[test]
fn included_files_are_stored_and_a_node_has_exactly_those() {
    const MAIN: &str = "include = 'more/*.toml'";
    let site = Site::new();
    fs::create_dir(site.path("first/more")).unwrap();
    fs::write(site.path("first/more/mail.toml"), TEXT.replace("password.txt", "../password.txt"))
        .unwrap();
    site.seed(MAIN);
    assert!(site.load().unwrap().smtp.is_some());

    fs::rename(site.path("first/more/mail.toml"), site.path("first/more/smtp.toml")).unwrap();
    SharedConfig::replace(&site.control, 1, &site.read_from_disk(MAIN)).unwrap();
    fs::remove_dir_all(site.path("first")).unwrap();
    assert!(site.load().unwrap().smtp.is_some());
    let has = |name: &str| site.path("node/more").join(name).exists();
    assert_eq!(["smtp.toml", "mail.toml", "mail.toml.old"].map(has), [true, false, false]);

    fs::write(site.path("node/more/own.toml"), "# by hand").unwrap();
    site.load();
    assert_eq!(["own.toml", "own.toml.old"].map(has), [false, true]);
}

#[test]
fn uploads_outlast_changes_that_do_not_name_them() {
    let site = Site::new();
    let (early, late) = (certificate(), certificate());
    let names = [&early, &late].map(|content| keys::upload_name("acme", content, None).unwrap());
    fs::write(site.path("first").join(&names[0]), &early).unwrap();
    site.seed(TEXT);
    SharedConfig::add_upload(&site.control, &names[1], &late).unwrap();
    SharedConfig::replace(&site.control, 1, &site.read_from_disk("[settings]")).unwrap();
    fs::remove_dir_all(site.path("first")).unwrap();

    let kinds = site.load().unwrap().kinds;
    let read = |text: &str| Config::from_text(text, Path::new("consign.toml"), &kinds);
    let config = read(&format!("[partners.acme]\nas2_id = 'ACME'\ncertificates = {names:?}"));
    assert_eq!(config.unwrap().partners["acme"].certificates.len(), 2);
    let error = read(TEXT).unwrap_err().to_string();
    assert!(
        error.contains("password.txt cannot be read: the cluster has not stored it"),
        "{error}"
    );
}
