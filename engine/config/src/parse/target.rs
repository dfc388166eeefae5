//! `[targets.*]`.

use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use smol_str::SmolStr;

use super::{Context, connection, settings};
use crate::read::{Data, Setting, Table, values};
use crate::{
    As2Sender, Auth, Field, FileWriter, HttpPoster, QueueKind, Rate, Retry, Stage, Target,
    TargetKind, Template,
};

pub(super) const CONNECT_TIMEOUT_DEFAULT: Duration = Duration::from_secs(10);
const POST_TIMEOUT_DEFAULT: Duration = Duration::from_mins(1);
const CONCURRENCY_DEFAULT: u32 = 16;
const BACKOFF_MAX: f64 = 1000.0;
/// One a year.
const RATE_MIN: f64 = 1.0 / (365.0 * 86_400.0);
/// These frame the request or identify the delivery.
const RESERVED_HEADERS: &[&str] = &["content-length", "transfer-encoding", "idempotency-key"];

type ReadKind = fn(&mut Table<'_>, &Context<'_>) -> Option<TargetKind>;
const KINDS: &[(&str, ReadKind)] =
    &[("file-writer", writer), ("http-poster", poster), ("as2-sender", sender)];
const QUEUES: &[(&str, QueueKind)] =
    &[("continuous", QueueKind::Continuous), ("sequential", QueueKind::Sequential)];
const STAGES: &[(&str, Stage)] = &[
    ("unpacked", Stage::Unpacked),
    ("received", Stage::Received),
    ("headers", Stage::Headers),
    ("message", Stage::Message),
];

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 10,
            interval: Duration::from_secs(30),
            backoff: 2.0,
            max_interval: Duration::from_hours(1),
            expiry: None,
        }
    }
}

pub(super) fn target(
    name: SmolStr,
    table: &mut Table<'_>,
    context: &Context<'_>,
) -> Option<Target> {
    let example = "\"file-writer\", \"http-poster\" or \"as2-sender\"";
    let Some(read) = table.require("type", example, |it| values::choice(it, KINDS)) else {
        table.ignore_other_keys();
        return None;
    };
    let kind = read(table, context);
    Some(Target {
        name,
        enabled: table.get("enabled", values::flag).unwrap_or(true),
        queue: table.get("queue", |it| values::choice(it, QUEUES)).unwrap_or(QueueKind::Continuous),
        concurrency: table.get("concurrency", values::count).unwrap_or(CONCURRENCY_DEFAULT),
        retry: table.get("retry", |it| it.table(retry)).unwrap_or_default(),
        rate: table.get("rate", rate),
        max_awaiting_receipt: table.get("max_awaiting_receipt", values::count),
        high_threshold: table.get("high_threshold", values::count),
        exception_target: table.get("exception_target", |it| context.target(it)),
        notify: settings::notify(table, context),
        kind: kind?,
    })
}

fn retry(table: &mut Table<'_>) -> Option<Retry> {
    let default = Retry::default();
    let interval = table.get("interval", values::duration);
    let max_interval = table.get("max_interval", values::duration);
    if interval.zip(max_interval).is_some_and(|(first, longest)| first > longest) {
        table.setting.at("max_interval").error("is shorter than `interval`; raise it");
    }
    // Where only one of the two is set, the other's default gives way.
    let interval = interval.unwrap_or(default.interval.min(max_interval.unwrap_or(Duration::MAX)));
    Some(Retry {
        attempts: table.get("attempts", values::count).unwrap_or(default.attempts),
        interval,
        backoff: table.get("backoff", backoff).unwrap_or(default.backoff),
        max_interval: max_interval.unwrap_or(default.max_interval.max(interval)),
        expiry: table.get("expiry", values::duration),
    })
}

fn number(setting: Setting<'_>) -> Option<f64> {
    match setting.node.data {
        Data::Integer(number) => Some(number as f64),
        Data::Float(number) => Some(number),
        _ => setting.mistyped("a number, without quotes"),
    }
}

fn backoff(setting: Setting<'_>) -> Option<f64> {
    let factor = Some(number(setting)?).filter(|factor| (1.0..=BACKOFF_MAX).contains(factor));
    factor.or_else(|| {
        setting.refuse(format!("is out of range; use 1 (a fixed interval) to {BACKOFF_MAX}"))
    })
}

/// A number per second, or text such as `10/s`, `600/m` or `5/10s`.
fn rate(setting: Setting<'_>) -> Option<Rate> {
    let per_second = match &setting.node.data {
        Data::Text(text) => rate_from_text(&text.to_lowercase()),
        _ => Some(number(setting)?),
    };
    let per_second = per_second.filter(|rate| rate.is_finite() && *rate >= RATE_MIN);
    per_second.map(|per_second| Rate { per_second }).or_else(|| {
        setting.refuse("is not a rate above zero; write a number per second, or text such as \"10/s\" or \"600/m\"")
    })
}

fn rate_from_text(text: &str) -> Option<f64> {
    let (count, period) = text.split_once('/').unwrap_or((text, "s"));
    let period = humantime::parse_duration(period.trim())
        .or_else(|_| humantime::parse_duration(&format!("1{}", period.trim())));
    Some(count.trim().parse::<f64>().ok()? / period.ok()?.as_secs_f64())
}

fn stage(table: &mut Table<'_>) -> Stage {
    let read = |setting: Setting<'_>| match &setting.node.data {
        Data::Text(name) if name.trim().eq_ignore_ascii_case("receipt") => setting.refuse(
            "a target cannot deliver the `receipt` stage; use unpacked, received, headers or \
             message, and fetch receipts from the API",
        ),
        _ => values::choice(setting, STAGES),
    };
    table.get("stage", read).unwrap_or(Stage::Unpacked)
}

fn writer(table: &mut Table<'_>, _: &Context<'_>) -> Option<TargetKind> {
    let directory = table.require("directory", "\"inbox\"", values::path);
    Some(TargetKind::FileWriter(FileWriter {
        file_name: table.get("file_name", file_name).unwrap_or(Template::of(Field::FileName)),
        stage: stage(table),
        directory: directory?,
    }))
}

fn file_name(setting: Setting<'_>) -> Option<Template> {
    let template = values::template(setting, Field::FILE_NAME)?;
    let sample = template.render(|_| "x");
    if sample.contains('\\')
        || sample.split('/').any(|part| part.is_empty() || part.starts_with('.'))
    {
        return setting.refuse(
            "must name a visible file inside `directory`; write it like \"{from}/{file_name}\", \
             with no part that is empty or starts with a dot",
        );
    }
    Some(template)
}

fn poster(table: &mut Table<'_>, context: &Context<'_>) -> Option<TargetKind> {
    let endpoint = table.require("url", "\"http://127.0.0.1:8080/edi\"", connection::http_endpoint);
    let (url, auth_in_url) = endpoint.map(|it| (it.url, it.auth.map(Auth::Basic))).unzip();
    let auth = table.get("auth", connection::auth);
    Some(TargetKind::HttpPoster(Box::new(HttpPoster {
        stage: stage(table),
        method: table.get("method", method).unwrap_or(Method::POST),
        headers: table.get("headers", headers).unwrap_or_default(),
        auth: connection::sole_auth(table, auth, auth_in_url.flatten()),
        timeout: table.get("timeout", values::duration).unwrap_or(POST_TIMEOUT_DEFAULT),
        connect_timeout: table
            .get("connect_timeout", values::duration)
            .unwrap_or(CONNECT_TIMEOUT_DEFAULT),
        tls: table.get("tls", connection::client_tls).unwrap_or_default(),
        proxy: connection::effective_proxy(table, context),
        url: url?,
    })))
}

fn method(setting: Setting<'_>) -> Option<Method> {
    let choices = [("POST", &Method::POST), ("PUT", &Method::PUT), ("PATCH", &Method::PATCH)];
    values::choice(setting, &choices).cloned()
}

fn headers(setting: Setting<'_>) -> Option<HeaderMap> {
    if !setting.is_table() {
        return setting.mistyped("a table such as { X-Tenant = \"north\" }");
    }
    let mut headers = HeaderMap::new();
    for (name, entry) in setting.entries() {
        let Some((name, value)) = header(name, entry) else { continue };
        if headers.try_append(name, value).is_err() {
            return setting.refuse("has more headers than a request can carry; remove some");
        }
    }
    Some(headers)
}

fn header(name: &str, setting: Setting<'_>) -> Option<(HeaderName, HeaderValue)> {
    let Ok(name) = HeaderName::try_from(name) else {
        return setting.refuse("is not a header name; use letters, digits and hyphens");
    };
    if RESERVED_HEADERS.contains(&name.as_str()) {
        return setting.refuse("is set by Consign for each delivery; remove it");
    }
    let Ok(mut value) = HeaderValue::from_str(values::secret(setting)?.expose()) else {
        return setting.refuse("holds a line break or other control character; remove it");
    };
    value.set_sensitive(true);
    Some((name, value))
}

fn sender(table: &mut Table<'_>, context: &Context<'_>) -> Option<TargetKind> {
    Some(TargetKind::As2Sender(As2Sender {
        station: table.get("station", |it| values::reference(it, "station", &context.stations)),
        partner: table.get("partner", |it| values::reference(it, "partner", &context.partners)),
    }))
}
