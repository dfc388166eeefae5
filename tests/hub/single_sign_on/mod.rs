//! Single sign-on: what groups give, and each kind of ID token that must be refused.

mod provider;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::provider::{Provider, sign};
use crate::harness::{Answer, Hub, request};
use crate::users::{add_user, browse, log_in, who};

const SECRET: &str = "the-clients-secret";
const GROUPS: &str =
    "roles = { admin = 'admins', operator = ['retail', 'north'], viewer = 'auditors' }
    partners = { retail = 'tag:retail', north = 'zebra' }";

fn config(issuer: &str, groups: &str) -> String {
    format!(
        "tags = 'retail'\n[partners.zebra]\nas2_id = 'ZEBRA'\n\
         [api.oidc]\nissuer = '{issuer}'\nclient_id = 'consign'\nclient_secret = '{SECRET}'\n{groups}"
    )
}

fn start() -> (Hub, Provider) {
    let provider = Provider::start();
    (Hub::start(&config(&provider.issuer, GROUPS)), provider)
}

fn try_begin(hub: &Hub) -> Answer {
    let headers = [("Origin", "https://edi.example.com"), ("X-Requested-With", "test")];
    request("POST", &hub.url("/api/v1/session/oidc"), &headers, b"")
}

/// A login that has got as far as the provider's page.
struct Begun {
    cookie: String,
    query: HashMap<String, String>,
}

fn begin(hub: &Hub) -> Begun {
    let answer = try_begin(hub);
    let url = url::Url::parse(answer.expect(200)["url"].as_str().unwrap()).unwrap();
    let (cookie, attributes) = answer.headers.get("Set-Cookie").unwrap().split_once("; ").unwrap();
    assert!(attributes.ends_with("HttpOnly; SameSite=Lax; Secure"), "{attributes}");
    Begun { cookie: cookie.into(), query: url.query_pairs().into_owned().collect() }
}

impl Begun {
    fn claims(&self, provider: &Provider, groups: &[&str]) -> Value {
        let now = jiff::Timestamp::now().as_second();
        json!({
            "iss": provider.issuer, "aud": "consign", "sub": "7", "iat": now, "exp": now + 600,
            "nonce": self.query["nonce"], "preferred_username": "Admin", "groups": groups,
        })
    }

    /// Has the provider issue a code for this ID token.
    fn code(&self, provider: &Provider, id_token: String) -> String {
        let (code, challenge) =
            (fastrand::u64(..).to_string(), self.query["code_challenge"].clone());
        provider.script.lock().unwrap().codes.insert(code.clone(), (challenge, id_token));
        code
    }

    /// Returns the session's cookie, or else the reason that the console is given.
    fn come_back(&self, hub: &Hub, code: &str) -> Result<String, String> {
        let state = &self.query["state"];
        let path =
            format!("/api/v1/session/oidc/callback?code={code}&state={state}&session_state=1");
        let answer = request("GET", &hub.url(&path), &[("Cookie", &self.cookie)], b"");
        assert_eq!(answer.status, 303, "{}", answer.text());
        let session = answer.headers.iter().find(|(_, value)| value.starts_with("consign_session"));
        match (session, answer.headers.get("Location").unwrap()) {
            (Some((_, cookie)), "/") => Ok(cookie.split_once(';').unwrap().0.into()),
            (None, page) => Err(page.strip_prefix("/?login_failed=").unwrap().into()),
            other => panic!("{other:?}"),
        }
    }
}

fn sign_on(hub: &Hub, provider: &Provider, groups: &[&str]) -> Result<String, String> {
    let begun = begin(hub);
    let key = provider.script.lock().unwrap().key;
    begun.come_back(hub, &begun.code(provider, sign(&begun.claims(provider, groups), Some(key))))
}

#[test]
fn groups_give_the_role_and_the_scope_and_never_the_best_of_two() {
    let (mut hub, provider) = start();
    for (groups, role, partners) in [
        (&["admins", "retail"][..], "admin", Value::Null),
        (&["auditors", "sales"], "viewer", Value::Null),
        (&["retail", "north"], "operator", json!(["tag:retail", "zebra"])),
        (&["retail", "auditors"], "operator", json!(["tag:retail"])),
    ] {
        let user = who(&hub, &sign_on(&hub, &provider, groups).unwrap());
        let expected = (&json!("sso:admin"), &json!(role), &partners);
        assert_eq!((&user["name"], &user["role"], &user["partners"]), expected);
    }
    let cookie = sign_on(&hub, &provider, &["retail", "auditors"]).unwrap();
    hub.crash_and_restart();
    let post = |to| browse(&hub, &cookie, "POST", &format!("/messages?from=hub&to={to}"), json!(1));
    assert_eq!(post("acme").expect(201)["created_by"], "sso:admin");
    post("zebra").expect(422);
    let password = json!({ "current_password": "none", "new_password": "a long password" });
    browse(&hub, &cookie, "PUT", "/session/password", password).expect(400);

    hub.reconfigure(&config(&provider.issuer, "roles.viewer = 'auditors'"));
    assert_eq!(who(&hub, &cookie), json!({ "name": "sso:admin", "role": "viewer" }));
    hub.reconfigure(&config("https://another.example.com", GROUPS));
    assert_eq!(who(&hub, &cookie), Value::Null);
    hub.reconfigure(&config(&provider.issuer, GROUPS));
    assert_eq!(hub.items("/users")[1]["name"], "sso:admin");
    hub.api("PATCH", "/users/sso:admin", br#"{"role": "admin"}"#).expect(409);
    hub.api("DELETE", "/users/sso:admin", b"").expect(204);
    assert_eq!(who(&hub, &cookie), Value::Null);

    // A login that shows the user to have left their groups also ends their other sessions.
    let cookie = sign_on(&hub, &provider, &["admins"]).unwrap();
    assert_eq!(sign_on(&hub, &provider, &["sales", "Admins"]), Err("no_group".into()));
    assert_eq!(who(&hub, &cookie), Value::Null);
    let failure = hub.items("/audit?action=login_failed").remove(0);
    assert_eq!(failure["user"], "sso:admin");
    assert_eq!(failure["details"][0], "`roles` lists none of the user's groups: sales, Admins");
    assert!(!(hub.log() + &hub.control_text() + &hub.get("/config").to_string()).contains("eyJ"));
    assert!(!(hub.log() + &hub.get("/config").to_string()).contains(SECRET));
}

#[test]
fn an_id_token_that_is_not_for_this_login_is_refused() {
    let (hub, provider) = start();
    let other_login = begin(&hub);
    let query = &other_login.query;
    assert_eq!(query["redirect_uri"], "https://edi.example.com/api/v1/session/oidc/callback");
    assert_eq!(query["code_challenge_method"], "S256");
    let past = jiff::Timestamp::now().as_second() - 1;
    for (change, key, cause) in [
        (json!({ "exp": past }), Some("acme"), "Expired"),
        (json!({ "iss": "https://another.example.com" }), Some("acme"), "Invalid issuer"),
        (json!({ "aud": "another" }), Some("acme"), "Invalid audiences"),
        (json!({ "aud": ["consign", "another"] }), Some("acme"), "Invalid audiences"),
        (json!({ "azp": "another" }), Some("acme"), "another client"),
        (json!({ "nonce": query["nonce"] }), Some("acme"), "nonce mismatch"),
        (json!({ "nonce": null }), Some("acme"), "missing nonce"),
        (json!({}), Some("hub"), "Signature verification failed"),
        (json!({}), None, "Signature verification failed"),
    ] {
        let begun = begin(&hub);
        let mut claims = begun.claims(&provider, &["admins"]);
        claims.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let code = begun.code(&provider, sign(&claims, key));
        assert_eq!(begun.come_back(&hub, &code), Err("refused".into()), "{change}");
        let details = hub.items("/audit?action=login_failed")[0]["details"].to_string();
        assert!(details.contains(cause), "{change}: {details}");
    }
    assert_eq!(hub.items("/users").len(), 1);
}

#[test]
fn a_login_is_finished_once_and_only_by_the_browser_that_began_it() {
    let (mut hub, provider) = start();
    let (own, other) = (begin(&hub), begin(&hub));
    let code = own.code(&provider, sign(&own.claims(&provider, &["admins"]), Some("acme")));
    assert_eq!(other.come_back(&hub, &code), Err("refused".into()));
    let with_others_cookie = Begun { cookie: other.cookie, query: own.query.clone() };
    assert_eq!(with_others_cookie.come_back(&hub, &code), Err("not_begun".into()));
    hub.crash_and_restart();
    let cookie = own.come_back(&hub, &code).unwrap();
    browse(&hub, &cookie, "DELETE", "/session", Value::Null).expect(204);
    assert_eq!(who(&hub, &cookie), Value::Null);
    hub.crash_and_restart();
    assert_eq!(own.come_back(&hub, &code), Err("refused".into()));
    assert_eq!(hub.items("/audit")[0]["details"][0], "its ID token has been used before");
}

#[test]
fn new_keys_work_at_once_and_an_outage_stops_only_new_sign_ons() {
    let (hub, provider) = start();
    sign_on(&hub, &provider, &["admins"]).unwrap();
    provider.script.lock().unwrap().key = "hub";
    let cookie = sign_on(&hub, &provider, &["admins"]).unwrap();

    let begun = begin(&hub);
    provider.script.lock().unwrap().is_down = true;
    assert_eq!(begun.come_back(&hub, "any"), Err("unavailable".into()));
    try_begin(&hub).expect(503);
    hub.wait_for_log("the provider cannot be used");
    assert_eq!(who(&hub, &cookie)["role"], "admin");
    log_in(&hub, "desk", add_user(&hub, "desk", "admin"));
}

#[test]
fn a_mapping_that_could_give_more_than_was_meant_is_an_error() {
    let hub = Hub::prepare("");
    let viewers = |partners: &str| format!("roles.viewer = 'retail'\npartners = {partners}");
    let https = "https://login.example.com";
    for (issuer, groups, cause) in [
        (https, viewers("{ retial = 'acme' }"), "did you mean `retail`?"),
        (https, viewers("{ retail = [] }"), "is empty"),
        (https, viewers("{ retail = 'acne' }"), "there is no partner named `acne`"),
        (https, viewers("{ retail = 'tag:north' }"), "no partner has the tag `north`"),
        (https, viewers("['acme']"), "a table"),
        (https, "roles.admin = 'it'\npartners.it = 'acme'".into(), "cannot be limited"),
        (https, "roles = {}".into(), "lets nobody in"),
        ("http://login.example.com", GROUPS.into(), "https://"),
    ] {
        hub.write_config(&config(issuer, &groups));
        let output = hub.command(&["check"]).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && text.contains(cause), "{groups}: {text}");
    }
}
