//! Edits change what they must and leave every other byte.

use std::os::unix::fs::{PermissionsExt, symlink};

use consign_config::{ConfigFile, EditError, Section};
use serde_json::{Value, json};

use crate::site::{ACME, Site};

const TEXT: &str = r#"# Our hub.
[settings]
reminders   = 5   # agreed with operations
# Legal wants this.
retention = '90d'

# Our oldest customer.
[partners.acme]
as2_id = "ACME"
certificates = [
  "hub.crt",   # old
  { certificate = "acme.crt", from = 2027-01-01 },   # new
]
# sign = "sha1"

# The ERP reads this.
[targets.inbox]
type = "file-writer"
directory = "inbox"
retry = { backoff = 2.0 }

[[routes]]
targets = ["inbox"]
# The end.
"#;

/// The text after one entry has been read, changed and put.
fn edited(
    text: &str,
    section: Section,
    name: Option<&str>,
    change: impl FnOnce(&mut Value),
) -> String {
    let site = Site::new();
    site.write("consign.toml", text);
    let mut value = site.open().get(section, name).unwrap_or(json!({}));
    change(&mut value);
    site.open().put(section, name, &value).unwrap().save().unwrap();
    site.text()
}

fn deleted(section: Section, name: &str) -> Result<String, EditError> {
    let site = Site::new();
    site.write("consign.toml", TEXT);
    site.open().delete(section, Some(name))?.save()?;
    Ok(site.text())
}

#[test]
fn changing_a_value_touches_only_that_value() {
    for text in [TEXT.to_owned(), format!("\u{feff}{}", TEXT.replace('\n', "\r\n"))] {
        let result = edited(&text, Section::Settings, None, |it| it["reminders"] = json!(3));
        assert_eq!(result, text.replace("= 5 ", "= 3 "));
    }
    let result = edited(TEXT, Section::Targets, Some("inbox"), |it| {
        it["retry"] = json!({ "backoff": 2, "attempts": 3 })
    });
    assert_eq!(result, TEXT.replace("2.0 }", "2.0, attempts = 3 }"));
}

#[test]
fn removing_a_value_keeps_its_neighbours_comments() {
    let result = edited(TEXT, Section::Settings, None, |it| it["retention"] = Value::Null);
    assert_eq!(result, TEXT.replace("retention = '90d'\n", ""));
    for (position, line) in [
        (0, "  \"hub.crt\",   # old\n"),
        (1, "  { certificate = \"acme.crt\", from = 2027-01-01 },   # new\n"),
    ] {
        let remove =
            |it: &mut Value| drop(it["certificates"].as_array_mut().unwrap().remove(position));
        assert_eq!(edited(TEXT, Section::Partners, Some("acme"), remove), TEXT.replace(line, ""));
    }
}

#[test]
fn a_new_entry_follows_its_kind_and_their_comments() {
    let partner =
        json!({ "url": "http://b/", "as2_id": "B", "name": "b co", "tls": { "ca": "hub.crt" } });
    let added =
        "\n[partners.\"b co\"]\nas2_id = \"B\"\ntls = { ca = \"hub.crt\" }\nurl = \"http://b/\"\n";
    let result = edited(TEXT, Section::Partners, Some("b co"), |it| *it = partner);
    assert_eq!(result, TEXT.replace("\"sha1\"\n", &format!("\"sha1\"\n{added}")));

    let result = edited(TEXT, Section::Routes, Some("r"), |it| it["targets"] = json!(["inbox"]));
    assert_eq!(result, format!("{TEXT}\n[[routes]]\nname = \"r\"\ntargets = [\"inbox\"]\n"));
    let result = edited(TEXT, Section::Stations, Some("hub"), |it| it["as2_id"] = json!("H"));
    assert_eq!(result, format!("{TEXT}\n[stations.hub]\nas2_id = \"H\"\n"));
    assert_eq!(
        edited("", Section::Api, None, |it| it["max_size"] = json!(9)),
        "\n[api]\nmax_size = 9\n"
    );
}

#[test]
fn every_way_to_write_a_table_can_be_edited() {
    for text in [
        "partners.a.as2_id = 'A'\n",
        "partners = { a = { as2_id = 'A' } }\n",
        "[partners]\na = { as2_id = 'A' }\n",
        "[partners.a]\nas2_id = 'A'\n[partners.a.tls]\nca = 'hub.crt'\n[[partners.a.certificates]]\ncertificate = 'hub.crt'\n",
    ] {
        for wanted in [
            json!({ "a": { "as2_id": "A2", "certificates": ["acme.crt"] }, "b": { "as2_id": "B" } }),
            json!({ "a": { "as2_id": "A", "certificates": [] } }),
            json!({ "b": { "as2_id": "B" } }),
        ] {
            let site = Site::new();
            site.write(
                "consign.toml",
                edited(text, Section::Partners, None, |it| *it = wanted.clone()),
            );
            assert_eq!(site.open().get(Section::Partners, None).unwrap(), wanted, "{text}");
        }
    }
}

#[test]
fn deleting_takes_the_entrys_own_comments_only() {
    let start = TEXT.find("\n# Our oldest").unwrap();
    let end = TEXT.find("# sign").unwrap();
    assert_eq!(deleted(Section::Partners, "acme").unwrap(), TEXT.replace(&TEXT[start..end], ""));
    assert_eq!(
        deleted(Section::Routes, "route-1").unwrap(),
        TEXT.replace("\n[[routes]]\ntargets = [\"inbox\"]\n", "")
    );
    assert!(matches!(deleted(Section::Partners, "nobody"), Err(EditError::NotFound(_))));
    let Err(EditError::InUse { users, cause, .. }) = deleted(Section::Targets, "inbox") else {
        panic!()
    };
    assert_eq!(users, ["route route-1"]);
    assert_eq!(cause.problems[0].key, "routes[0].targets[0]");
}

#[test]
fn a_bad_value_is_refused_at_its_field() {
    let site = Site::new();
    site.write("consign.toml", TEXT);
    for (section, value, keys) in [
        (
            Section::Partners,
            json!({ "sign": "crc", "certificates": [null] }),
            &["partners.x.as2_id", "partners.x.certificates[0]", "partners.x.sign"][..],
        ),
        (Section::Partners, json!({ "as2_id": "X\u{1}\n[api]" }), &["partners.x.as2_id"]),
        (Section::Partners, json!(7), &["partners.x"]),
        (Section::Routes, json!([]), &["routes[1].targets"]),
    ] {
        let Err(EditError::Invalid(error)) = site.open().put(section, Some("x"), &value) else {
            panic!("{value}")
        };
        assert_eq!(error.problems.iter().map(|it| &it.key).collect::<Vec<_>>(), keys);
    }
    assert_eq!(site.text(), TEXT);
}

#[test]
fn the_second_of_two_edits_conflicts() {
    let site = Site::new();
    site.write("consign.toml", TEXT);
    let file = site.open();
    let [first, second] =
        [1, 2].map(|n| file.put(Section::Settings, None, &json!({ "reminders": n })).unwrap());
    assert_eq!(first.changed_keys, ["settings.reminders", "settings.retention"]);
    let (config, saved) = first.save().unwrap();
    assert_eq!(config.settings.reminders, 1);
    assert!(matches!(second.save(), Err(EditError::Conflict)));
    let (key, now) = ([1, 2, 3, 4], site.open());
    assert!(EditError::unless_current(&file.revision(key), &now.revision(key)).is_err());
    assert!(EditError::unless_current(&saved.revision(key), &now.revision(key)).is_ok());
    let is_current = |section| {
        let [seen, current] = [&file, &now].map(|file| file.revision_of(key, section, None));
        EditError::unless_current(&seen, &current).is_ok()
    };
    assert_eq!([Section::Settings, Section::Partners].map(is_current), [false, true]);
}

#[test]
fn saving_keeps_the_mode_and_a_link() {
    let site = Site::new();
    site.write("real.toml", "not toml");
    std::fs::set_permissions(site.path("real.toml"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.toml", site.path("consign.toml")).unwrap();
    site.open().replace_text(TEXT).unwrap().save().unwrap();
    assert!(site.path("consign.toml").is_symlink());
    assert_eq!(site.path("real.toml").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(site.text(), TEXT);
}

#[test]
fn an_upload_lands_beside_the_file_whatever_its_label() {
    let site = Site::new();
    site.write("consign.toml", "");
    let file: ConfigFile = site.open();
    let name = file.store_upload("../../a", ACME.certificate().der(), None).unwrap();
    assert!(name.starts_with("keys/a-"), "{name}");
    assert_eq!(file.store_upload("a", ACME.certificate().der(), None).unwrap(), name);
    let draft =
        file.put(Section::Partners, Some("a"), &json!({ "as2_id": "A", "certificates": [name] }));
    assert_eq!(
        &draft.unwrap().config.partners["a"].certificates[0].certificate,
        ACME.certificate()
    );
    assert!(matches!(file.store_upload("a", b"hello", None), Err(EditError::Upload(_))));
}
