//! Kinds of source and target that are defined outside the crate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use consign_config::*;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;

use crate::site::{PARTIES, Site, kinds};

/// Leaves each message in a locker.
#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Locker {
    #[schemars(example = &7)]
    number: u16,
    /// Opens the door.
    #[serde(default, with = "formats::Password")]
    pin: Option<Secret>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, formats::Password>")]
    spares: BTreeMap<String, String>,
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "3d"))]
    hold_for: Duration,
    #[serde(default, with = "formats::PartnerName")]
    owner: Option<SmolStr>,
    #[serde(default, with = "formats::Proxy")]
    proxy: Option<Endpoint>,
    /// Its name only sounds like a secret.
    passage: Option<String>,
    size: Option<LockerSize>,
    #[serde(default)]
    shelves: Vec<Shelf>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LockerSize {
    /// For letters.
    Small,
    ExtraLarge,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Shelf {
    height: u8,
    width: u8,
}

impl TargetSettings for Locker {
    fn complete(&mut self, table: &Setting) {
        formats::inherit_proxy(table, &mut self.proxy);
    }
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Scanner {
    #[serde(with = "formats::Path")]
    directory: PathBuf,
}

impl SourceSettings for Scanner {
    fn directory(&self) -> Option<&Path> {
        Some(&self.directory)
    }
}

fn site() -> Site {
    let mut kinds = kinds();
    kinds.add_target::<Locker>("locker");
    kinds.add_source::<Scanner>("scanner");
    Site::with_kinds(kinds)
}

const LOCKER: &str = "[targets.t]\ntype = 'locker'\n";

#[test]
fn it_is_read_with_its_defaults_secrets_and_references() {
    let site = site();
    site.write("pin", "4711\n");
    let text = format!(
        "settings.proxy = 'http://all:3128'\n{PARTIES}{LOCKER}number = 7\npin = {{ file = 'pin' }}\n\
         owner = 'acme'\nsize = 'Extra Large'\nconcurrency = 2\nshelves = [{{ height = 1, width = 2 }}]\n"
    );
    let config = site.load(&text).unwrap();
    let target = &config.targets["t"];
    assert_eq!((target.settings.kind(), target.concurrency), ("locker", Some(2)));
    let expected = Locker {
        number: 7,
        pin: Some(Secret::new("4711")),
        spares: BTreeMap::new(),
        hold_for: Duration::from_hours(72),
        owner: Some("acme".into()),
        proxy: config.settings.proxy.clone(),
        passage: None,
        size: Some(LockerSize::ExtraLarge),
        shelves: vec![Shelf { height: 1, width: 2 }],
    };
    assert_eq!(target.settings.get(), Some(&expected));
    assert_eq!(target.settings.get::<Scanner>(), None);
    assert!(config.files.contains(&site.path("pin")));

    assert_eq!(site.load(&text).unwrap().targets["t"], *target);
    assert_ne!(site.load(text.replace("= 7", "= 8")).unwrap().targets["t"], *target);
}

#[test]
fn all_its_mistakes_are_reported_with_line_and_remedy() {
    let text = format!(
        "{LOCKER}hold_for = 'long'\nownre = 'acme'\nsize = 'huge'\nconcurrency = 0\nshelves = [\n\
         {{ height = 300, width = 'wide' }},\n{{ height = 1 }}]"
    );
    let expected = [
        "1 targets.t.number: is missing; add number = 7",
        "3 targets.t.hold_for: \"long\" is not a duration; write",
        "4 targets.t.ownre: unknown key; did you mean `owner`?",
        "5 targets.t.size: \"huge\" is not known; use one of:",
        "6 targets.t.concurrency: 0 is out of range",
        "8 targets.t.shelves[0].height: is out of range",
        "8 targets.t.shelves[0].width: found text in quotes; write a whole number",
        "9 targets.t.shelves[1].width: is missing",
    ];
    let found = site().mistakes(text);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, expected) in found.iter().zip(expected) {
        assert!(found.starts_with(expected), "{found}");
    }
    assert!(Site::new().mistakes(LOCKER)[0].contains("\"locker\" is not known"));
}

#[test]
fn it_is_in_the_schema() {
    let text = format!("{LOCKER}number = 7\n");
    assert!(site().schema_accepts(&text));
    assert!(!site().schema_accepts(&format!("{text}numbre = 7")));
    assert!(!Site::new().schema_accepts(&text));

    let schema = site().load(text).unwrap().kinds.schema();
    let alternatives = &schema["properties"]["targets"]["additionalProperties"]["oneOf"];
    let locker = alternatives.as_array().unwrap().last().unwrap();
    assert_eq!(locker["description"], "Leaves each message in a locker.");
    assert_eq!(locker["properties"]["number"]["x-group"], "Settings");
    assert_eq!(locker["properties"]["pin"]["x-secret"], true);
}

#[test]
fn its_secrets_are_masked_wherever_they_stand() {
    let site = site();
    let valid = format!("{LOCKER}number = 7\npin = 'hush'\nspares.a = 'hush'\npassage = 'north'\n");
    let in_force = site.load(&valid).unwrap();
    let shown = site.open().get(Section::Targets, Some("t")).unwrap();
    assert_eq!([&shown["pin"], &shown["spares"]["a"], &shown["passage"]], [MASK, MASK, "north"]);
    site.open().put(Section::Targets, Some("t"), &shown).unwrap().save().unwrap();
    assert_eq!(site.text(), valid);

    for text in [
        valid.replace("locker", "lokcer"),
        valid.replace("targets", "tragets"),
        valid.replace("pin = 'hush'", "pin = ['hush']"),
        valid.replace("pin", "# pin"),
        valid.replace("pin = 'hush'", "pin = 'hush"),
        format!("[settings\n{valid}"),
        format!("[settings\n{LOCKER}[targets.t.spares]\na = 'hush'"),
    ] {
        site.write("consign.toml", text);
        let shown = site.open().or_text_of(&in_force).masked_text().unwrap();
        assert!(!shown.contains("hush"), "{shown}");
    }
}

#[test]
fn its_directory_is_checked_like_any_other() {
    let scanner = |directory| format!("[sources.s]\ntype = 'scanner'\ndirectory = '{directory}'\n");
    let site = site();
    assert!(site.mistakes(scanner("."))[0].contains("holds the hub's own file"));
    let back = "[targets.w]\ntype = 'file-writer'\ndirectory = 'a'\n[[routes]]\ntargets = 'w'";
    assert!(site.mistakes(scanner("a") + back)[0].contains("would go round for ever"));
    assert!(!site.load(scanner("b") + back).unwrap().sources["s"].settings.listens());
}
