//! `[sources.*]`.

use std::time::Duration;

use smol_str::SmolStr;
use url::Url;

use super::{Context, connection, route};
use crate::read::{Setting, Table, values};
use crate::{API_SOURCE, As2Receiver, Direction, FilePoller, Source, SourceKind};

pub(super) const MAX_SIZE_DEFAULT: u64 = 4 << 30;
const MAX_CONNECTIONS_DEFAULT: u32 = 4096;
const READ_TIMEOUT_DEFAULT: Duration = Duration::from_secs(30);
const POLL_INTERVAL_DEFAULT: Duration = Duration::from_secs(1);
const MIN_AGE_DEFAULT: Duration = Duration::from_secs(1);
const KEEP_FOR_DEFAULT: Duration = Duration::from_mins(10);

type ReadKind = fn(&mut Table<'_>, &Context<'_>) -> Option<SourceKind>;
const KINDS: &[(&str, ReadKind)] = &[("as2-receiver", receiver), ("file-poller", poller)];

pub(super) fn source(
    name: SmolStr,
    table: &mut Table<'_>,
    context: &Context<'_>,
) -> Option<Source> {
    if name == API_SOURCE {
        table.setting.error("`api` is the built-in source of posted messages; choose another name");
    }
    let enabled = table.get("enabled", values::flag).unwrap_or(true);
    let example = "\"as2-receiver\" or \"file-poller\"";
    let Some(read) = table.require("type", example, |it| values::choice(it, KINDS)) else {
        table.ignore_other_keys();
        return None;
    };
    Some(Source { name, enabled, kind: read(table, context)? })
}

fn receiver(table: &mut Table<'_>, _: &Context<'_>) -> Option<SourceKind> {
    let listen = table.require("listen", "\"0.0.0.0:4080\"", values::listen_address);
    Some(SourceKind::As2Receiver(As2Receiver {
        path: table.get("path", url_path).unwrap_or_else(|| "/as2".into()),
        public_url: table.get("public_url", public_url),
        max_size: table.get("max_size", values::size).unwrap_or(MAX_SIZE_DEFAULT),
        max_connections: table
            .get("max_connections", values::count)
            .unwrap_or(MAX_CONNECTIONS_DEFAULT),
        read_timeout: table.get("read_timeout", values::duration).unwrap_or(READ_TIMEOUT_DEFAULT),
        tls: table.get("tls", connection::server_tls),
        listen: listen?,
    }))
}

fn url_path(setting: Setting<'_>) -> Option<String> {
    let path = values::text(setting)?;
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#*".contains(&byte));
    if path == "*" || (path.starts_with('/') && is_plain) {
        return Some(path.into());
    }
    setting.refuse(format!(
        "{path:?} is not a URL path; write one such as \"/as2\", or \"*\" for every path"
    ))
}

fn public_url(setting: Setting<'_>) -> Option<Url> {
    let endpoint = connection::http_endpoint(setting)?;
    if endpoint.auth.is_some() {
        return setting.refuse(
            "holds credentials, which every partner would see; use a partner's `require_auth`",
        );
    }
    Some(endpoint.url)
}

fn poller(table: &mut Table<'_>, context: &Context<'_>) -> Option<SourceKind> {
    let directory = table.require("directory", "\"outbox\"", values::path);
    let from = table.require("from", "\"NAME\" of the sending station", |it| context.party(it));
    let to = table.require("to", "\"NAME\" of the receiving partner", |it| context.party(it));
    let is_ours = from.as_deref().is_some_and(|name| context.stations.contains(name));
    let implied = if is_ours { Direction::Outbound } else { Direction::Inbound };
    Some(SourceKind::FilePoller(FilePoller {
        interval: table.get("interval", values::duration).unwrap_or(POLL_INTERVAL_DEFAULT),
        direction: table.get("direction", route::direction).unwrap_or(implied),
        group: table.get("group", route::fixed_group),
        content_type: table.get("content_type", values::content_type),
        file_name: table.get("file_name", values::globs),
        min_age: table.get("min_age", values::duration_or_zero).unwrap_or(MIN_AGE_DEFAULT),
        keep_for: table.get("keep_for", values::duration).unwrap_or(KEEP_FOR_DEFAULT),
        directory: directory?,
        from: from?,
        to: to?,
    }))
}
