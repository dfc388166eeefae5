//! Where a partner's asynchronous receipts may go, and the login that goes with them.
//!
//! OpenAS2 posts them to any address, with the login and client key of the inbound partnership.
//! Consign posts them to known hosts, with the partner's only `auth` and `tls`.

use std::collections::BTreeSet;

use anyhow::Result;
use toml_edit::{InlineTable, Item, Table, value};
use url::Url;

use super::{connection, url_of};
use crate::draft::{ImportDraft, list};
use crate::openas2::{Installation, Partnership};

/// Expects the settings for sending to be in `entry` already.
pub fn add(
    inbound: &[&Partnership],
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let url = url_of(entry);
    let mut hosts = BTreeSet::new();
    for partnership in inbound {
        let settings = &partnership.settings;
        // OpenAS2 ignores it here, but it is where installations record the partner's address.
        let address = settings.get("as2_receipt_option")?.map(|text| partnership.fill_in(text));
        let address = address.and_then(|text| Url::parse(&text).ok()).filter(is_one_web_server);
        let servers = Servers { messages: url.as_ref(), receipts: address.as_ref() };

        if let Some(key) = connection::client_key(settings, from, draft)?
            && !set_unless_different(entry, "tls", key)
        {
            let text = "a partner has one TLS client key, so its asynchronous receipts now go \
                        with the one for messages";
            draft.report.note(&settings.place, text);
        }
        let (needs_login, note) = match connection::login(settings)? {
            Some(login) => add_login(login, &servers, entry),
            None => (false, None),
        };
        if let Some(note) = note {
            draft.report.note(&settings.place, note);
        }
        hosts.extend(servers.receipt_host(needs_login));
        if !needs_login && entry.contains_key("auth") && servers.always_shares_login() {
            let text = "the login for messages now goes with their asynchronous receipts too";
            draft.report.note(&settings.place, text);
        }
        if address.is_none() && url.is_none() && !needs_login {
            let text = "if they ask for asynchronous receipts, list their host in `receipt_hosts`";
            draft.report.note(&settings.place, text);
        }
    }
    if !hosts.is_empty() {
        entry["receipt_hosts"] = value(list(&hosts));
    }
    Ok(())
}

/// A partner's addresses, as far as they are known.
struct Servers<'a> {
    messages: Option<&'a Url>,
    receipts: Option<&'a Url>,
}

impl Servers<'_> {
    fn have_schemes(&self, messages: &str, receipts: &str) -> bool {
        self.messages.is_some_and(|url| url.scheme() == messages)
            && self.receipts.is_some_and(|url| url.scheme() == receipts)
    }

    /// Consign sends `auth` to the server of `url`, and to the HTTPS port of any listed host.
    fn always_shares_login(&self) -> bool {
        let (Some(messages), Some(receipts)) = (self.messages, self.receipts) else { return false };
        if messages.host() == receipts.host() {
            return messages.origin() == receipts.origin();
        }
        receipts.scheme() == "https" && receipts.port().is_none()
    }

    /// A listed port gets the login, so the port is named only if it needs that.
    fn receipt_host(&self, needs_login: bool) -> Option<String> {
        let receipts = self.receipts?;
        let host = receipts.host_str()?;
        if needs_login {
            return Some(format!("{host}:{}", receipts.port_or_known_default()?));
        }
        let is_allowed_already = self.messages.and_then(Url::host_str) == Some(host);
        (!is_allowed_already).then(|| host.to_owned())
    }
}

fn is_one_web_server(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.host_str().is_some_and(|host| !host.contains(['$', '*']))
}

/// Returns whether the login for receipts is now the partner's `auth`, and what to report.
fn add_login(
    login: InlineTable,
    servers: &Servers<'_>,
    entry: &mut Table,
) -> (bool, Option<&'static str>) {
    let is_new = !entry.contains_key("auth");
    if servers.have_schemes("https", "http") {
        let text = "their asynchronous receipts go without the login, as Consign sends none over \
                    HTTP to a partner that has HTTPS; ask them for an HTTPS address";
        return (false, Some(text));
    }
    if is_new && servers.have_schemes("http", "https") {
        let text = "the login for asynchronous receipts is left out, as `auth` would also go with \
                    messages, without TLS; give the partner an HTTPS `url`, then set `auth`";
        return (false, Some(text));
    }
    if has_login_outside_auth(entry) || !set_unless_different(entry, "auth", login) {
        let text = "the login for asynchronous receipts is left out, as a partner has one login \
                    and that for messages differs; ask them to take one for both";
        return (false, Some(text));
    }
    let note = match (servers.receipts, is_new && servers.messages.is_some()) {
        (Some(_), false) => None,
        (Some(_), true) => Some("the login for asynchronous receipts now goes with messages too"),
        (None, false) => Some(
            "asynchronous receipts get the login only at the server of `url`; list any other as \
             \"host:port\" in `receipt_hosts`",
        ),
        (None, true) => Some(
            "the login for asynchronous receipts now goes with messages too, and only to the \
             server of `url`; list any other as \"host:port\" in `receipt_hosts`",
        ),
    };
    (true, note)
}

fn has_login_outside_auth(entry: &Table) -> bool {
    if url_of(entry).is_some_and(|url| !url.username().is_empty()) {
        return true;
    }
    let headers = entry.get("headers").and_then(Item::as_inline_table);
    headers.into_iter().flatten().any(|(name, _)| name.eq_ignore_ascii_case("Authorization"))
}

/// Returns whether the entry now has `wanted` under `key`.
fn set_unless_different(entry: &mut Table, key: &str, wanted: InlineTable) -> bool {
    let wanted = value(wanted);
    let text = wanted.to_string();
    entry.entry(key).or_insert(wanted).to_string() == text
}
