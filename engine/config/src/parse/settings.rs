//! `[api]`, `[settings]` and `[smtp]`.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::source::MAX_SIZE_DEFAULT;
use super::{Context, connection};
use crate::read::{Setting, Table, values};
use crate::{Api, Settings, Smtp, SmtpSecurity};

impl Default for Api {
    fn default() -> Self {
        let listen = SocketAddr::from(([127, 0, 0, 1], 4081));
        Self { listen, tls: None, max_size: MAX_SIZE_DEFAULT }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            reminders: 5,
            reminder_delays: [10, 30, 120, 600].map(Duration::from_secs).into(),
            retention: Duration::from_hours(90 * 24),
            repeat_window: Duration::from_hours(30 * 24),
            notify: Vec::new(),
            webhook: None,
            notify_interval: Duration::from_mins(1),
            min_free_space: 1 << 30,
            proxy: None,
        }
    }
}

pub(super) fn api(table: &mut Table<'_>) -> Option<Api> {
    let default = Api::default();
    Some(Api {
        listen: table.get("listen", values::listen_address).unwrap_or(default.listen),
        tls: table.get("tls", connection::server_tls),
        max_size: table.get("max_size", values::size).unwrap_or(default.max_size),
    })
}

pub(super) fn settings(table: &mut Table<'_>, context: &Context<'_>) -> Option<Settings> {
    let default = Settings::default();
    Some(Settings {
        reminders: table.get("reminders", values::count).unwrap_or(default.reminders),
        reminder_delays: table.get("reminder_delays", delays).unwrap_or(default.reminder_delays),
        retention: table.get("retention", values::duration).unwrap_or(default.retention),
        repeat_window: table
            .get("repeat_window", values::duration)
            .unwrap_or(default.repeat_window),
        notify: notify(table, context),
        webhook: table.get("webhook", connection::http_endpoint),
        notify_interval: table
            .get("notify_interval", values::duration)
            .unwrap_or(default.notify_interval),
        min_free_space: table
            .get("min_free_space", values::size_or_zero)
            .unwrap_or(default.min_free_space),
        proxy: table.get("proxy", connection::proxy).flatten(),
    })
}

fn delays(setting: Setting<'_>) -> Option<Vec<Duration>> {
    let elements = setting.elements();
    if elements.is_empty() {
        return setting.refuse("is empty; give at least one delay, such as [\"10s\"]");
    }
    Some(elements.into_iter().filter_map(values::duration).collect())
}

pub(super) fn notify(table: &mut Table<'_>, context: &Context<'_>) -> Vec<String> {
    let addresses = table.list("notify", values::mail_address);
    if !addresses.is_empty() && !context.has_smtp {
        table.setting.at("notify").error("needs a mail server; add [smtp] with `url` and `from`");
    }
    addresses
}

pub(super) fn smtp(table: &mut Table<'_>) -> Option<Smtp> {
    let server = table.require("url", "\"smtp://mail.example.com:587\"", |setting| {
        connection::endpoint(setting, &["smtps", "smtp"])
    });
    let from = table.require("from", "\"consign@example.com\"", values::mail_address);
    let has_login = table.setting("username").or(table.setting("password")).is_some();
    let login = if has_login { connection::credentials(table) } else { None };
    let starttls = table.get("starttls", |setting| {
        let choices = [
            ("required", SmtpSecurity::StartTlsRequired),
            ("opportunistic", SmtpSecurity::StartTlsOpportunistic),
            ("off", SmtpSecurity::Off),
        ];
        values::choice(setting, &choices)
    });
    let ca = connection::authorities(table, "ca");

    let server = server?;
    let host = server.url.host_str()?.trim_matches(['[', ']']).to_lowercase();
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let (security, port) = match (server.url.scheme(), starttls) {
        ("smtps", None) => (SmtpSecurity::Tls, 465),
        ("smtps", Some(_)) => {
            return table
                .setting
                .at("starttls")
                .refuse("has no use with smtps://, which is always encrypted; remove it");
        }
        (_, Some(security)) => (security, 25),
        (_, None) if is_local => (SmtpSecurity::StartTlsOpportunistic, 25),
        (_, None) => (SmtpSecurity::StartTlsRequired, 25),
    };
    let auth = connection::sole_auth(table, login, server.auth);
    Some(Smtp { host, port: server.url.port().unwrap_or(port), security, from: from?, auth, ca })
}
