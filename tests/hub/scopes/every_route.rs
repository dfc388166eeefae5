//! Walks every route of the OpenAPI document with a scope, and looks for a trace of `zebra`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Caller, post};
use crate::acks::{expecting, invoice};
use crate::harness::{
    Answer, Endpoint, Events, Hub, Partner, Reply, TOKEN, Usage, eventually, issue,
};
use crate::roles::checked_table;

/// A new route needs a line here, and the same decision in the router.
const DECISIONS: &str = "
    anyone   GET        /healthz /readyz session session/oidc/callback
    anyone   POST       session session/oidc
    open     GET        openapi.json about
    open     DELETE     session
    open     PUT        session/password
    narrowed GET        messages messages.csv messages/{id} messages/{id}/payload
    narrowed GET        messages/{id}/evidence deliveries/{id} summary events
    narrowed GET        alerts alerts/groups reprocessing queues queues/{target}
    narrowed POST       mailboxes/{target}/claim mailboxes/{target}/acknowledge
    narrowed POST       mailboxes/{target}/release mailboxes/{target}/fail
    partners GET        partners partners/{name} partner-defaults partner-health partner-pauses usage
    partners GET        certificates certificates/{fingerprint} certificates/{fingerprint}/use
    partners GET        jobs jobs/{id} reports/partners reports/partners.csv
    partners POST       messages messages/{id}/replace jobs/{id}/cancel
    partners POST       messages/redeliver messages/redispatch messages/move messages/discard
    partners POST       messages/{id}/redeliver messages/{id}/redispatch messages/{id}/move
    partners POST       messages/{id}/discard messages/close-ack messages/{id}/close-ack
    partners POST       deliveries/{id}/redeliver deliveries/{id}/move deliveries/{id}/discard
    partners PATCH      deliveries/{id}
    partners POST       alerts/acknowledge alerts/{id}/acknowledge
    partners POST       partners/{name}/test partners/{name}/diagnose
    partners POST       partners/{name}/pause partners/{name}/resume
    closed   GET        /metrics logs activity cluster services holds held-files route-test
    closed   GET        reconciliation reconciliation/{id}/members audit audit.csv
    closed   GET        stations sources targets stations/{name}/profile backups/{id}/files/{name}
    closed   GET,PUT    config routes
    closed   GET,PUT,DELETE stations/{name} sources/{name} targets/{name} routes/{name} settings smtp
    closed   PUT,DELETE partners/{name} partner-defaults
    closed   GET,POST   users tokens
    closed   PATCH      users/{name}
    closed   DELETE     users/{name} tokens/{name} cluster/nodes/{name}
    closed   DELETE     stations/{name}/keys/{fingerprint}
    closed   POST       reconciliation/repair holds/{id}/release held-files/{id}/release
    closed   POST       services/{name}/start services/{name}/stop services/{name}/forget-mount
    closed   POST       services/{name}/test services/{name}/accept
    closed   POST       sources/{name}/test targets/{name}/test partners/{name}/pin partner-import
    closed   POST       config/diff config/apply config/reload certificates keys stations/{name}/keys
    closed   POST       stations/{name}/keys/{fingerprint}/switch
    closed   POST       stations/{name}/keys/{fingerprint}/standby
    closed   POST       backups backups/{id}/renew backups/{id}/end
";

/// All that is `zebra`'s has that word in its name. `erp` is shared, and keeps one order.
fn config(server: &Endpoint) -> String {
    let profile = format!(
        "url = '{}'\nsign = 'none'\nencrypt = 'none'\nreceipt = 'none'\n{}",
        server.url,
        expecting("1ms")
    );
    format!(
        "tags = 'retail'\n{profile}
        [partners.zebra]\nas2_id = 'ZEBRA'\ntags = 'zebras'\ncertificates = 'zebra.crt'\n{profile}
        [targets]
        out = {{ type = 'as2-sender', retry.interval = '1h' }}
        erp = {{ type = 'mailbox', queue = 'sequential' }}
        spare = {{ type = 'mailbox' }}
        zebra-box = {{ type = 'mailbox' }}
        [[routes]]\ndirection = 'outbound'\nfile_name = '*.edi'\ntargets = 'out'
        [[routes]]\ndirection = 'inbound'\ntargets = 'erp'
        [[routes]]\nname = 'of-zebra'\nfrom = 'zebra'\ntargets = 'zebra-box'"
    )
}

/// By what a route or a parameter names, the values that one party has for it.
type Values = BTreeMap<&'static str, Vec<String>>;

fn texts(items: &[Value], key: &str) -> Vec<String> {
    items.iter().filter_map(|item| item[key].as_str().map(str::to_owned)).collect()
}

/// Gives a partner a message in each state, alerts, a job and a selection. `token` makes the last two.
fn fill(hub: &Hub, name: &str, token: &str) -> Values {
    let file = |what: &str| format!("{name}-{what}");
    let waiting = post(hub, name, "hub", &file("order"));
    let sent = [("refuse.edi", "error"), ("later.edi", "retrying"), ("stray", "not_routed")];
    let mut ids = Vec::from(sent.map(|(what, status)| {
        let id = post(hub, "hub", name, &file(what));
        hub.wait_for(&id, status);
        id
    }));
    let path = format!("/messages?from=hub&to={name}&file_name={}", file("invoice.edi"));
    let invoice = hub.api("POST", &path, invoice(1).as_bytes()).expect(201)["id"].clone();
    let invoice = invoice.as_str().unwrap();
    eventually("an overdue 997", || hub.alerts_of(invoice).pop());
    ids.extend([waiting, invoice.into()]);
    let bulk = |more: &str| {
        let path = format!("/messages/redispatch?to={name}&{more}");
        hub.api_as(token, "POST", &path, b"").expect(200)
    };
    let of_partner = |path: &str, key| texts(&hub.items(&format!("{path}{name}")), key);
    Values::from([
        ("partner", vec![name.into()]),
        ("file", vec![file("order")]),
        ("delivery", texts(hub.message(&ids[1])["deliveries"].as_array().unwrap(), "id")),
        ("message", ids),
        ("alert", of_partner("/alerts?partner=", "id")),
        ("cause", of_partner("/alerts?target=out&partner=", "cause")),
        ("fingerprint", of_partner("/certificates?name=", "fingerprint")),
        ("job", texts(&[bulk("wait=true")], "id")),
        ("selection", texts(&[bulk("dry_run=true")], "selection")),
    ])
}

/// The kind of value that a parameter of this route takes, if it can name something of a partner's.
fn kind_of(path: &str, parameter: &str) -> Option<&'static str> {
    Some(match (parameter, path.split('/').nth(3)?) {
        ("id", "messages") | ("ids" | "q" | "message_id" | "after", _) => "message",
        ("id", "deliveries") | ("delivery", _) => "delivery",
        ("id", "alerts") => "alert",
        ("id", "jobs") => "job",
        ("name" | "partner" | "from" | "to", _) => "partner",
        ("target" | "to_target", _) => "target",
        ("contains" | "file_name", _) => "file",
        ("cause", _) => "cause",
        ("fingerprint", _) => "fingerprint",
        ("selection", _) => "selection",
        _ => return None,
    })
}

/// A value of the same form that is nobody's.
fn unknown_like(value: &str) -> String {
    match value.contains("zebra") {
        true => value.replace("zebra", "nobody"),
        false if value.starts_with("system-") => "system-999".into(),
        false => format!("{}{}", if value.starts_with("00") { "01" } else { "00" }, &value[2..]),
    }
}

struct Walk<'a> {
    caller: &'a Caller<'a>,
    own: &'a Values,
    theirs: &'a Values,
    traces: &'a [String],
}

impl Walk<'_> {
    fn traces_in(&self, text: &str) -> Vec<&String> {
        let text = text.to_lowercase();
        self.traces.iter().filter(|trace| text.contains(trace.as_str())).collect()
    }

    /// Each parameter that the route needs gets a value of the caller's own, unless it is `chosen`.
    fn ask(&self, token: &str, (method, path, operation): Route, chosen: (&str, &str)) -> Answer {
        let mut path = path.strip_prefix("/api/v1").unwrap().to_owned();
        let mut query = BTreeMap::new();
        for (name, is_in_path) in parameters(operation) {
            let value = match name {
                _ if name == chosen.0 => chosen.1,
                _ if is_in_path => &self.own[kind_of(&format!("/api/v1{path}"), name).unwrap()][0],
                "from" if (method, path.as_str()) == ("POST", "/messages") => "hub",
                "to" if (method, path.as_str()) == ("POST", "/messages") => "acme",
                // A job would keep the words that it is given, and later lists would show them.
                "dry_run"
                    if !chosen.0.is_empty()
                        && !operation.to_string().contains(r#""in":"path""#) =>
                {
                    "true"
                }
                "all" if chosen.0 != "selection" => "true",
                "next_attempt_at" => "2999-01-01T00:00:00Z",
                _ => continue,
            };
            match is_in_path {
                true => path = path.replace(&format!("{{{name}}}"), value),
                false => drop(query.insert(name, value)),
            }
        }
        let query =
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let body = match &operation["requestBody"]["content"] {
            _ if path.starts_with("/mailboxes") && !path.ends_with("claim") => {
                json!({ "leases": Vec::from_iter((chosen.0 == "lease").then_some(chosen.1)) })
                    .to_string()
            }
            content if content["application/octet-stream"].is_object() => "a document".into(),
            _ => String::new(),
        };
        self.caller.hub.api_as(token, method, &format!("{path}?{query}"), body.as_bytes())
    }

    /// The answer, with the chosen value taken out of it, since an error may quote the request.
    fn clean_answer(&self, route: Route, chosen: (&str, &str)) -> (u16, String) {
        let answer = self.ask(&self.caller.token, route, chosen);
        let mut text =
            answer.text() + answer.headers.get("Content-Disposition").unwrap_or_default();
        // A delivery's ID and a lease begin with the message's ID.
        for sent in [chosen.1, chosen.1.get(..32).unwrap_or_default()] {
            text = if sent.is_empty() { text } else { text.replace(sent, "…") };
        }
        let (method, path, _) = route;
        assert!(answer.status < 500 && answer.status != 403, "{method} {path} {chosen:?}: {text}");
        assert_eq!(self.traces_in(&text), [""; 0], "{method} {path} {chosen:?}: {text}");
        (answer.status, text)
    }

    fn visit(&self, route: Route) {
        let (method, path, operation) = route;
        self.clean_answer(route, ("", ""));
        let is_settling = path.contains("/mailboxes/") && !path.ends_with("claim");
        let named =
            parameters(operation).filter_map(|(name, it)| Some((name, it, kind_of(path, name)?)));
        for (name, is_in_path, kind) in
            named.chain(is_settling.then_some(("lease", false, "lease")))
        {
            let theirs = &self.theirs[kind][..if is_in_path { self.theirs[kind].len() } else { 1 }];
            // A new message would keep that name, and later lists would show it.
            if kind == "file"
                && operation["requestBody"]["content"]["application/octet-stream"].is_object()
            {
                continue;
            }
            for value in theirs {
                let (status, text) = self.clean_answer(route, (name, value));
                let unknown = self.clean_answer(route, (name, &unknown_like(value)));
                assert_eq!(status, unknown.0, "{method} {path} {name}={value}: {text}");
                if status >= 400 {
                    assert_eq!(text, unknown.1, "{method} {path} {name}={value}");
                }
                assert!(!is_in_path || status == 404, "{method} {path}: {text}");
            }
            for value in self.own.get(kind).into_iter().flatten().filter(|_| is_in_path) {
                self.clean_answer(route, (name, value));
            }
        }
    }
}

/// Method, path, and the operation in the document.
type Route<'a> = (&'a str, &'a str, &'a Value);

/// Each with whether it is in the path.
fn parameters(operation: &Value) -> impl Iterator<Item = (&str, bool)> {
    let all = operation["parameters"].as_array().into_iter().flatten();
    all.filter(|it| it["in"] != "header")
        .map(|it| (it["name"].as_str().unwrap(), it["in"] == "path"))
}

/// All of `zebra`'s that a caller could change.
fn state_of_zebra(hub: &Hub) -> Value {
    let revisions = |side| Value::from(hub.items(&format!("/messages?{side}=zebra")));
    json!([
        revisions("from"),
        revisions("to"),
        hub.get("/alerts?partner=zebra"),
        hub.get("/partner-pauses")["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["partner"] == "zebra")
    ])
}

#[test]
fn no_route_shows_or_touches_anything_of_another_partner() {
    let server = Endpoint::start(|seen| match seen.text() {
        text if text.ends_with("refuse.edi") => Reply::Status(400),
        text if text.ends_with("later.edi") => Reply::Status(503),
        _ => Reply::Status(200),
    });
    let mut hub = Hub::prepare(&config(&server));
    issue(&hub, "zebra", "acme", Usage::Any, -1..5);
    hub.run();
    let decisions = checked_table(&hub, DECISIONS, "x-scope");
    let by_partner = Caller::new(&hub, json!({ "partners": ["tag:retail"], "mailboxes": ["erp"] }));
    let by_mailbox = Caller::new(&hub, json!({ "mailboxes": ["spare"] }));
    let mut streams =
        [&by_partner.token, &by_mailbox.token, TOKEN].map(|it| Events::open(&hub, it, ""));

    let mut theirs = fill(&hub, "zebra", TOKEN);
    let mut own = fill(&hub, "acme", &by_partner.token);
    let mut refused = Partner::outbound("zebra-1");
    refused.from = "ZEBRA".into();
    // It names `acme` as its recipient, which must not make it that partner's.
    refused.to = "acme".into();
    Partner::post(&hub.as2_url(), &Partner::pack(&refused, "zebra-refused", b"x")).unwrap();
    theirs.get_mut("message").unwrap().extend(texts(&hub.items("/messages?status=refused"), "id"));
    let system = eventually("zebra's certificate alert", || {
        hub.items("/alerts?kind=certificate_expiring").pop()
    });
    theirs.get_mut("alert").unwrap().extend(texts(&[system], "id"));
    hub.act("/partners/zebra/pause");
    let claimed = hub.act("/mailboxes/erp/claim?limit=1&lease=1h").json();
    theirs.insert("lease", texts(claimed["items"].as_array().unwrap(), "lease"));
    theirs.insert("target", vec!["zebra-box".into()]);
    own.insert("target", vec!["erp".into(), "out".into()]);
    let moved = post(&hub, "acme", "hub", "acme-moved");
    hub.act(&format!("/messages/{moved}/move?to_target=spare"));
    own.get_mut("message").unwrap().push(moved);
    assert!(theirs.values().chain(own.values()).all(|values| !values.is_empty()), "{theirs:?}");
    let traces = Vec::from_iter(theirs.values().flatten().map(|value| value.to_lowercase()));
    let before = state_of_zebra(&hub);

    let document = hub.get("/openapi.json");
    let mut routes = Vec::from_iter(decisions.iter().filter(|(_, decision)| *decision != "anyone"));
    routes.sort_by_key(|((method, _), _)| method != "GET");
    for caller in [&by_mailbox, &by_partner] {
        let walk = Walk { caller, own: &own, theirs: &theirs, traces: &traces };
        let has_partners = caller.token == by_partner.token;
        for ((method, path), decision) in &routes {
            let operation = &document["paths"][path][method.to_lowercase()];
            let route = (method.as_str(), path.as_str(), operation);
            if *decision == "closed" || *decision == "partners" && !has_partners {
                let url = hub.url(&path.replace(['{', '}'], ""));
                let bearer = format!("Bearer {}", caller.token);
                let answer =
                    crate::harness::request(method, &url, &[("Authorization", &bearer)], b"");
                assert_eq!(answer.status, 403, "{method} {path}");
            } else if !path.ends_with("/events") {
                walk.visit(route);
            }
            // Without a scope each list has a trace, or else the walk would prove nothing of it.
            let is_list = method == "GET" && !path.contains('{') && !path.ends_with("/events");
            let is_nameless = path.ends_with("/summary") || path.ends_with("/partner-defaults");
            if is_list && !is_nameless && ["narrowed", "partners"].contains(&decision.as_str()) {
                let whole = walk.ask(TOKEN, route, ("", "")).text();
                assert!(!walk.traces_in(&whole).is_empty(), "{path}: {whole}");
            }
        }
    }
    assert_eq!(state_of_zebra(&hub), before);

    let last = post(&hub, "acme", "hub", "acme-last");
    hub.act(&format!("/messages/{last}/move?to_target=spare"));
    let walk = Walk { caller: &by_partner, own: &own, theirs: &theirs, traces: &traces };
    let seen = streams.each_mut().map(|stream| stream.read_until(&last));
    assert_eq!(seen.each_ref().map(|text| walk.traces_in(text).is_empty()), [true, true, false]);
    assert!(own["message"].iter().all(|id| seen[0].contains(id)));
}
