//! Imports of the installation in `site/`, and of variations on it.
//!
//! Its keystores hold the same throwaway keys under the password `changeit`: `north`, `north-next`
//! (which starts later) and `bolt`, and the certificate `acme`. Java wrote `keys.p12` with AES, and
//! `keys-legacy.p12` with RC2 and 3DES. Bouncy Castle wrote `keys-ber.p12`. Java wrote
//! `keys-special.p12`, which `keystores.rs` describes.
#![allow(clippy::unwrap_used)]

mod carried;
mod connections;
mod keys;
mod keystores;
mod messages;
mod refused;

use std::fs;
use std::path::{Path, PathBuf};

use consign_config::Config;
use consign_import::{Options, import_openas2};
use tempfile::TempDir;

struct Site(TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(tempfile::Builder::new().prefix("open as2 ").tempdir().unwrap());
        fs::create_dir(site.path("config")).unwrap();
        let original = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/site/config");
        for file in original.read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), site.path("config").join(file.file_name())).unwrap();
        }
        site
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path("config").join(file)).unwrap()
    }

    fn write(self, file: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path("config").join(file), content).unwrap();
        self
    }

    fn replace(self, file: &str, old: &str, new: &str) -> Self {
        let text = self.text(file);
        assert!(text.contains(old), "{file} lacks {old}");
        self.write(file, text.replace(old, new))
    }

    fn set(self, property: &str) -> Self {
        let text = format!("{}{property}\n", self.text("openas2.properties"));
        self.write("openas2.properties", text)
    }

    /// Gives a partnership attributes, which override any of the same name that it has.
    fn with(self, partnership: &str, attributes: &[(&str, &str)]) -> Self {
        let mut text = self.text("partnerships.xml");
        let start = text.find(&format!("<partnership name=\"{partnership}\">")).unwrap();
        let end = start + text[start..].find("</partnership>").unwrap();
        for (name, value) in attributes.iter().rev() {
            text.insert_str(end, &format!("<attribute name=\"{name}\" value=\"{value}\"/>"));
        }
        self.write("partnerships.xml", text)
    }

    /// Has a partnership name its own alias for its `sender` or `receiver`.
    fn with_alias(self, partnership: &str, role: &str, alias: &str) -> Self {
        let mut text = self.text("partnerships.xml");
        let start = text.find(&format!("<partnership name=\"{partnership}\">")).unwrap();
        let element = format!("<{role} ");
        let inside = start + text[start..].find(&element).unwrap() + element.len();
        text.insert_str(inside, &format!("x509_alias=\"{alias}\" "));
        self.write("partnerships.xml", text)
    }

    fn import_as(&self, stations: &[&str]) -> Result<(Config, String), String> {
        let options = Options {
            installation: self.path(""),
            out: self.path("out"),
            stations: stations.iter().map(|&name| name.into()).collect(),
            properties: None,
        };
        let kinds = consign_connectors::kinds();
        let report = import_openas2(&options, &kinds).map_err(|error| format!("{error:#}"))?;
        Ok((Config::read(&self.path("out/consign.toml"), &kinds).unwrap(), report.to_string()))
    }

    fn import(&self) -> (Config, String) {
        self.import_as(&[]).unwrap()
    }

    /// The configuration's text, without what differs from one run to the next.
    fn imported_text(&self) -> String {
        self.import();
        let text = fs::read_to_string(self.path("out/consign.toml")).unwrap();
        text.replace(self.path("").to_str().unwrap(), "SITE/")
    }
}

/// Asserts that the report has an entry with `text`, and that it is about `place`.
#[track_caller]
fn assert_reported(report: &str, text: &str, place: &str) {
    let mut entries = report.split("\n- ").filter_map(|entry| entry.split_once("\n    in "));
    let is_found = entries.any(|(entry, places)| entry.contains(text) && places.contains(place));
    assert!(is_found, "nothing says {text:?} of {place}:\n{report}");
}
