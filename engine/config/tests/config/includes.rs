//! `include`: reading several files as one, and editing each where it is.

use consign_config::{Config, ConfigFile, EditError, Section};
use serde_json::json;

use crate::site::{ACME, Site, kinds};

const MAIN: &str = "include = ['partners/*.toml']\n\
                    [targets.inbox]\ntype = 'file-writer'\ndirectory = 'inbox'\n";
const ACME_TEXT: &str = "# Our oldest customer.\n[partners.acme]\nas2_id = 'ACME'\n\
                         certificates = ['../acme.crt']\n\
                         auth = { username = 'edi', password = 'hunter2' }\n";

fn site() -> Site {
    let site = Site::new();
    site.write("consign.toml", MAIN);
    site.write("partners/acme.toml", ACME_TEXT);
    site
}

fn route(name: &str) -> String {
    format!("[[routes]]\nname = '{name}'\ntargets = ['inbox']\n")
}

fn route_names(config: &Config) -> Vec<&str> {
    config.routes.iter().map(|route| route.name.as_str()).collect()
}

#[test]
fn routes_follow_the_main_file_then_the_patterns_then_the_names() {
    let site = site();
    for name in ["z", "routes/b", "routes/a", "routes/eu/c"] {
        site.write(&format!("{name}.toml"), route(&name.replace('/', "-")));
    }
    let patterns = "'z.toml', './routes/**/*.toml', 'none/*.toml', '*.toml'";
    let config = site.load(MAIN.replace("'partners/*.toml'", patterns) + &route("main")).unwrap();
    assert_eq!(route_names(&config), ["main", "z", "routes-a", "routes-b", "routes-eu-c"]);
}

#[test]
fn paths_start_at_their_own_file_and_litter_is_skipped() {
    let site = site();
    site.write("partners/bolt.TOML", "[partners.bolt]\nas2_id = 'B'\ncertificates = 'bolt.crt'");
    site.save("partners/bolt", &ACME);
    for litter in ["._acme.toml", "acme.toml~", "#acme.toml#", "acme.toml.orig", "~$acme.toml"] {
        site.write(&format!("partners/{litter}"), "not TOML");
    }
    std::os::unix::fs::symlink("nobody@host.1", site.path("partners/.#acme.toml")).unwrap();
    let config = site.load(MAIN.replace("*.toml", "*")).unwrap();
    assert_eq!(config.files, [site.path("acme.crt"), site.path("partners/bolt.crt")]);
}

#[test]
fn each_mistake_names_its_own_file_and_line() {
    let poller = "[sources.p]\ntype = 'file-poller'\nfrom = 'acme'\nto = 'acme'\ndirectory = '.'";
    for (text, expected) in [
        ("\n[partners.b]\nas2_id = 'B'\nsign = 'x'", "partners/b.toml:4: partners.b.sign: "),
        ("\n[partners.b", "partners/b.toml:2: not valid TOML"),
        (
            "\n[partners.acme]",
            "partners/b.toml:2: partners.acme: is also defined at partners/acme.toml:2",
        ),
        ("[targets.inbox]", "partners/b.toml:1: targets.inbox: is also defined at consign.toml:2"),
        ("[settings]", "partners/b.toml:1: settings: is also defined at consign.toml:8"),
        ("\n[[routes]]\ntargets = 'x'", "partners/b.toml:3: routes[1].targets: there is no target"),
        (
            &route("r"),
            "partners/b.toml:2: routes[1].name: another route is named `r` too, at consign.toml:6",
        ),
        ("[routes]", "partners/b.toml:1: routes: write each route under its own [[routes]]"),
        ("include = ['../consign.toml']", "partners/b.toml:1: include: only the main file can"),
        (poller, "partners/b.toml:5: sources.p.directory: holds the hub's own file"),
        (
            "[targets.w]\ntype = 'file-writer'\ndirectory = '.'",
            "partners/b.toml:3: targets.w.directory: is where `include` looks",
        ),
        (
            "[targets.w]\ntype = 'file-writer'\ndirectory = '..'\nfile_name = '{from}/a'",
            "partners/b.toml:3: targets.w.directory: is where `include` looks",
        ),
    ] {
        let site = site();
        site.write("partners/b.toml", text);
        let error = site.load(format!("{MAIN}{}[settings]", route("r"))).unwrap_err();
        let shown = error.to_string().replace(&site.path("").display().to_string(), "");
        assert!(shown.starts_with(expected) && error.problems.len() == 1, "{text}\n{shown}");
        assert_eq!(error.problems[0].included_file.as_deref(), Some("partners/b.toml"));
    }
}

#[test]
fn a_pattern_that_cannot_work_is_refused() {
    let site = site();
    for (pattern, expected) in [
        ("'gone.toml'", "there is no file gone.toml"),
        ("'consign.toml'", "is the main file's name"),
        ("'partners'", "write \"partners/*.toml\""),
        ("'../*.toml'", "names no file within"),
        ("'/etc/*.toml'", "names no file within"),
        (r"'partners\*.toml'", "backslash"),
        ("'partners/[a.toml'", "unclosed"),
        ("7", "is not text"),
    ] {
        let mistakes = site.mistakes(format!("\ninclude = [{pattern}]"));
        assert!(mistakes[0].starts_with("2 include[0]: "), "{mistakes:?}");
        assert!(mistakes[0].contains(expected), "{mistakes:?}");
    }
    assert!(site.mistakes("[settings]\ninclude = ['a.toml']")[0].contains("move it above"));
}

#[test]
fn an_entry_is_edited_in_its_file_with_its_comments_and_secrets() {
    let site = site();
    let mut acme = site.open().get(Section::Partners, Some("acme")).unwrap();
    assert_eq!(acme["file"], "partners/acme.toml");
    assert_eq!(acme["auth"]["password"], "********");
    assert!(!site.open().masked_text_of("partners/acme.toml").unwrap().contains("hunter2"));

    let pem = ACME.certificate().x509().to_pem().unwrap();
    let upload = site.open().store_upload("acme", &pem, None).unwrap();
    acme["certificates"] = json!([upload]);
    site.open().put(Section::Partners, Some("acme"), &acme).unwrap().save().unwrap();
    let expected = ACME_TEXT.replace("'../acme.crt'", &format!("\"../{upload}\""));
    assert_eq!((site.read("partners/acme.toml"), site.text()), (expected, MAIN.into()));

    acme["file"] = "consign.toml".into();
    let error = site.open().put(Section::Partners, Some("acme"), &acme).err().unwrap();
    assert!(error.to_string().contains("partners.acme.file: cannot be changed here"), "{error}");
    site.open().delete(Section::Partners, Some("acme")).unwrap().save().unwrap();
    assert!(!site.path("partners/acme.toml").exists());
}

#[test]
fn many_entries_change_at_once_or_not_at_all() {
    let site = site();
    let put = |file: &ConfigFile, bolt_file: &str| {
        let acme = json!({ "as2_id": "ACME2" });
        let bolt = json!({ "as2_id": "B", "file": bolt_file });
        let cog = json!({ "as2_id": "C" });
        file.put_entries(
            Section::Partners,
            [("acme", &acme), ("bolt", &bolt), ("cog", &cog)],
            &[].into(),
        )
    };
    for outside in ["bolt.toml", "partners/../../bolt.toml", "partners/.b.toml", "/tmp/b.toml"] {
        let error = put(&site.open(), outside).err().unwrap().to_string();
        assert!(error.contains("`include` does not take in"), "{error}");
    }
    let draft = put(&site.open(), "partners/bolt.toml").unwrap();
    site.write("partners/late.toml", "# by someone else");
    assert!(matches!(draft.save(), Err(EditError::Conflict)));
    assert_eq!(site.read("partners/acme.toml"), ACME_TEXT);

    put(&site.open(), "partners/bolt.toml").unwrap().save().unwrap();
    let acme = "# Our oldest customer.\n[partners.acme]\nas2_id = \"ACME2\"\n";
    assert_eq!(site.read("partners/acme.toml"), acme);
    assert_eq!(site.read("partners/bolt.toml"), "[partners.bolt]\nas2_id = \"B\"\n");
    assert_eq!(site.text(), format!("{MAIN}\n[partners.cog]\nas2_id = \"C\"\n"));
}

#[test]
fn routes_are_reordered_within_their_files() {
    let site = site();
    site.write("consign.toml", format!("{MAIN}{}", route("a")));
    site.write("partners/routes.toml", route("b") + &route("c"));
    let reorder = |order: &[usize]| {
        let routes = site.open().get(Section::Routes, None).unwrap();
        site.open().put(Section::Routes, None, &order.iter().map(|it| routes[it].clone()).collect())
    };
    let error = reorder(&[1, 0, 2]).err().unwrap().to_string();
    assert!(error.contains("consign.toml come before those of partners/routes.toml"), "{error}");
    assert_eq!(route_names(&reorder(&[0, 2, 1]).unwrap().save().unwrap().0), ["a", "c", "b"]);
    assert_eq!(site.text(), format!("{MAIN}{}", route("a")));
    let (config, _) = site.open().delete(Section::Routes, Some("c")).unwrap().save().unwrap();
    assert_eq!(route_names(&config), ["a", "b"]);
    assert_eq!(route_names(&reorder(&[1]).unwrap().save().unwrap().0), ["b"]);
}

#[test]
fn an_included_file_that_is_not_toml_is_mended_with_its_secret() {
    let site = site();
    let config = Config::read(&site.path("consign.toml"), &kinds()).unwrap();
    site.write("partners/acme.toml", format!("{ACME_TEXT}[oops\n"));
    let file = site.open().or_text_of(&config);
    assert_eq!(file.files_changed_since(&config), ["partners/acme.toml"]);
    let shown = file.masked_text_of("partners/acme.toml").unwrap();
    assert!(!shown.contains("hunter2"), "{shown}");
    let mended = file.replace_text_of("partners/acme.toml", &shown.replace("[oops\n", ""));
    mended.unwrap().save().unwrap();
    assert_eq!(site.read("partners/acme.toml"), ACME_TEXT);
}
