//! Secrets reach the connection that needs them and nothing else.

use consign_config::{EditError, MASK, Section};
use consign_connectors::HttpPoster;
use serde_json::json;

use crate::site::Site;

const TEXT: &str = r#"[settings]
webhook = "https://hooks.example/T1/hush1"
proxy = "http://user:hush2@proxy.example:3128"

[smtp]
url = "smtp://127.0.0.1"
from = "a@b.example"
username = "mail"
password = 'hush3'   # rotated yearly
# password = "hush4"

[stations.hub]
as2_id = "HUB"
keys = [
  { certificate = "hub.crt", private_key = "hub.key", password = "hush5" },
  { certificate = "acme.crt", private_key = "acme.key", password = "hush6" },
]

[partners.acme]
as2_id = "ACME"
url = "https://us:hush%407@acme.example/as2"
require_auth = { username = "them", password = { file = "secret" } }

[targets.erp]
type = "http-poster"
url = "https://erp.example/in"
auth = { bearer = "hush8" }
headers = { X-Api = "hush9", Accept = "text/plain" }
"#;

fn site() -> Site {
    let site = Site::new();
    site.write("secret", "\u{feff}hush 10\r\n");
    site.write("consign.toml", TEXT);
    site
}

#[test]
fn secrets_are_read_and_never_shown() {
    let site = site();
    let config = site.load(TEXT).unwrap();
    let acme = &config.partners["acme"];
    assert_eq!(acme.url.as_ref().unwrap().as_str(), "https://acme.example/as2");
    assert_eq!(acme.auth.as_ref().unwrap().password.expose(), "hush@7");
    let required = acme.require_auth.as_ref().unwrap();
    assert!(
        required.accepts(b"basic dGhlbTpodXNoIDEw") && !required.accepts(b"Basic dGhlbTpodXNoIDEx")
    );
    let poster: &HttpPoster = config.targets["erp"].settings.get().unwrap();
    assert_eq!(poster.auth.as_ref().unwrap().header_value().expose(), "Bearer hush8");

    let file = site.open();
    for shown in
        [format!("{config:?}"), file.masked_text().unwrap(), file.json().unwrap().to_string()]
    {
        assert!(!shown.contains("hush"), "{shown}");
    }
    assert_eq!(
        file.json().unwrap()["targets"]["erp"]["headers"],
        json!({ "X-Api": MASK, "Accept": "text/plain" })
    );
}

#[test]
fn a_broken_file_gives_no_secret_away() {
    let site = site();
    for text in [
        "[smtp]\npassword = hush",
        "[smtp]\npasword = 'hush'\nurl = 'smtp://u:hush@'",
        "[partners.p]\nauth = 'u:hush'\nurl = 'u:hush@host'\nproxy = 'http://p/?api_key=hush'",
        "[stations.s]\nkeys.certificate = '-----BEGIN PRIVATE KEY-----hush'",
    ] {
        let mistakes = site.mistakes(text);
        let shown = format!("{mistakes:?} {:?}", site.open().masked_text());
        assert!(!shown.contains("hush"), "{shown}");
    }
}

#[test]
fn what_was_read_can_be_put_back_without_a_change() {
    let site = site();
    let file = site.open();
    let mut drafts = vec![file.replace_text(&file.masked_text().unwrap()).unwrap()];
    for section in
        [Section::Settings, Section::Smtp, Section::Stations, Section::Partners, Section::Targets]
    {
        drafts.push(file.put(section, None, &file.get(section, None).unwrap()).unwrap());
    }
    for draft in drafts {
        assert_eq!(draft.changed_keys, [""; 0]);
        draft.save().unwrap();
        assert_eq!(site.text(), TEXT);
    }
}

#[test]
fn a_password_stays_with_its_key_when_another_is_retired() {
    let site = site();
    let mut hub = site.open().get(Section::Stations, Some("hub")).unwrap();
    hub["keys"].as_array_mut().unwrap().remove(0);
    site.open().put(Section::Stations, Some("hub"), &hub).unwrap().save().unwrap();
    let retired =
        "  { certificate = \"hub.crt\", private_key = \"hub.key\", password = \"hush5\" },\n";
    assert_eq!(site.text(), TEXT.replace(retired, ""));
}

#[test]
fn a_mask_is_never_saved_as_a_password_or_moved_to_another_host() {
    let site = site();
    let file = site.open();
    let moved = file.masked_text().unwrap().replace("@acme.example", "@other.example");
    let Err(EditError::Invalid(error)) = file.replace_text(&moved) else { panic!() };
    assert_eq!(error.problems[0].key, "partners.acme.url");

    let fresh = json!({ "as2_id": "B", "auth": { "username": "u", "password": MASK } });
    let Err(EditError::Invalid(error)) = file.put(Section::Partners, Some("b"), &fresh) else {
        panic!()
    };
    assert_eq!(error.problems[0].key, "partners.b.auth.password");
}

#[test]
fn a_text_that_is_not_toml_shows_no_secret_and_keeps_each_when_it_is_mended() {
    let site = Site::new();
    let in_force = site.load("[settings]\n").unwrap();
    let target = "[targets.erp]\ntype = \"http-poster\"\n";
    let url = "url = \"http://erp/\"\n";
    for (rest, is_valid) in [
        ("url = \"http://ann:SECRET@erp/\"\r\n".to_owned(), true),
        (format!("{url}[targets.erp.headers]\nX-Key = \"SECRET\"\n"), true),
        (format!("{url}auth = {{ bearer = \"SECRET\" }} # of the ERP\n"), true),
        (format!("{url}auth.bearer = \"\"\"\nSECRET\"\"\"\n"), true),
        (format!("{url}# auth.bearer = \"SECRET\"\n"), true),
        (format!("{url}auth.bearer = \"SECRET\n"), false),
        (format!("{url}auth.bearer \"SECRET=\"\n"), false),
        (format!("{url}headers = {{\n X-Key = \"SECRET\",\n X-Other = \"SECRET\"\n"), false),
    ] {
        site.write("consign.toml", format!("[settings\n{target}{rest}"));
        let file = site.open().or_text_of(&in_force);
        let shown = file.masked_text().unwrap();
        assert!(!shown.contains("SECRET"), "{shown}");
        let saved = file.replace_text(&shown.replace("[settings\n", "")).and_then(|it| it.save());
        assert_eq!(saved.is_ok(), is_valid, "{shown}");
        assert!(site.text().ends_with(&format!("{target}{rest}")), "{}", site.text());
    }
}
