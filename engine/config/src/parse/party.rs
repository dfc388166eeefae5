//! `[stations.*]` and `[partners.*]`.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use consign_cms::{Certificate, Cipher, Digest};
use jiff::Timestamp;
use smol_str::SmolStr;

use super::target::CONNECT_TIMEOUT_DEFAULT;
use super::{Context, connection};
use crate::read::{Data, Setting, Table, values};
use crate::{
    Compress, Field, Partner, PartnerCertificate, Receipt, ReceiptHost, Station, StationKey,
    TransferEncoding, WrittenDuration,
};

/// RFC 4130, section 6.2.
const AS2_ID_BYTES_MAX: usize = 128;
/// A synchronous receipt for a large message can take minutes.
const TIMEOUT_DEFAULT: Duration = Duration::from_mins(5);
const RECEIPT_TIMEOUT_DEFAULT: WrittenDuration =
    WrittenDuration { duration: Duration::from_hours(24), text: SmolStr::new_static("24h") };
const EXPIRY_WARNING: Duration = Duration::from_hours(30 * 24);

const COMPRESS: &[(&str, Compress)] = &[
    ("none", Compress::None),
    ("before-signing", Compress::BeforeSigning),
    ("after-signing", Compress::AfterSigning),
];
const RECEIPT: &[(&str, Receipt)] =
    &[("sync", Receipt::Sync), ("async", Receipt::Async), ("none", Receipt::None)];
const TRANSFER_ENCODING: &[(&str, TransferEncoding)] =
    &[("binary", TransferEncoding::Binary), ("base64", TransferEncoding::Base64)];

pub(super) fn station(name: SmolStr, table: &mut Table<'_>) -> Option<Station> {
    let as2_id = table.require("as2_id", "\"OUR-AS2-ID\"", as2_id);
    let keys = table.list("keys", station_key);
    if !keys.is_empty() && !keys.iter().any(|key| key.signs) {
        table.setting.at("keys").warn("no key signs; remove `signs = false` from one");
    }
    Some(Station { name, as2_id: as2_id?, keys })
}

fn station_key(setting: Setting<'_>) -> Option<StationKey> {
    if !setting.is_table() {
        return setting.mistyped("{ certificate = \"hub.crt\", private_key = \"hub.key\" }");
    }
    setting.table(|table| {
        let from = table.get("from", values::time);
        let signs = table.get("signs", values::flag).unwrap_or(true);
        let (identity, _) = connection::identity(table)?;
        warn_of_dates(setting, identity.certificate(), from);
        Some(StationKey { identity, file: file_of(setting)?, signs, from })
    })
}

/// The file that an element of `keys` or `certificates` names.
fn file_of(setting: Setting<'_>) -> Option<SmolStr> {
    values::text(setting.child("pkcs12").unwrap_or(setting.at("certificate")))
}

pub(super) fn partner(
    name: SmolStr,
    table: &mut Table<'_>,
    context: &Context<'_>,
) -> Option<Partner> {
    let as2_id = table.require("as2_id", "\"THEIR-AS2-ID\"", as2_id);
    let (url, auth_in_url) =
        table.get("url", connection::http_endpoint).map(|it| (it.url, it.auth)).unzip();
    let auth = table.get("auth", connection::basic_auth);
    let mut flag = |key, default| table.get(key, values::flag).unwrap_or(default);
    Some(Partner {
        name,
        allow_expired_certificates: flag("allow_expired_certificates", false),
        allow_weak_algorithms: flag("allow_weak_algorithms", false),
        require_signature: flag("require_signature", true),
        require_encryption: flag("require_encryption", true),
        signed_receipt: flag("signed_receipt", true),
        certificates: all_certificates(table),
        require_auth: table.get("require_auth", connection::basic_auth),
        client_certificates: table
            .list("client_certificates", |it| connection::leaves(it, None))
            .concat(),
        url,
        sign: layer(table, "sign", &Digest::ALL, Digest::is_weak),
        encrypt: layer(table, "encrypt", &Cipher::ALL, Cipher::is_weak),
        signature_scheme: table.get("signature_scheme", algorithm).unwrap_or_default(),
        key_transport: table.get("key_transport", algorithm).unwrap_or_default(),
        gcm_wrapping: table.get("gcm_wrapping", algorithm).unwrap_or_default(),
        compress: table
            .get("compress", |it| values::choice(it, COMPRESS))
            .unwrap_or(Compress::None),
        transfer_encoding: table
            .get("transfer_encoding", |it| values::choice(it, TRANSFER_ENCODING))
            .unwrap_or(TransferEncoding::Binary),
        subject: table.get("subject", |it| values::template(it, Field::SUBJECT)),
        content_type: table.get("content_type", values::content_type),
        receipt: table.get("receipt", |it| values::choice(it, RECEIPT)).unwrap_or(Receipt::Sync),
        receipt_timeout: table
            .get("receipt_timeout", values::written_duration)
            .unwrap_or(RECEIPT_TIMEOUT_DEFAULT),
        receipt_hosts: table.list("receipt_hosts", receipt_host),
        timeout: table.get("timeout", values::duration).unwrap_or(TIMEOUT_DEFAULT),
        connect_timeout: table
            .get("connect_timeout", values::duration)
            .unwrap_or(CONNECT_TIMEOUT_DEFAULT),
        auth: connection::sole_auth(table, auth, auth_in_url.flatten()),
        tls: table.get("tls", connection::client_tls).unwrap_or_default(),
        proxy: connection::effective_proxy(table, context),
        as2_id: as2_id?,
    })
}

fn as2_id(setting: Setting<'_>) -> Option<SmolStr> {
    let id = values::text(setting)?;
    if id.is_ascii() && id.len() <= AS2_ID_BYTES_MAX {
        return Some(id);
    }
    setting.refuse(format!(
        "{id:?} is not an AS2 ID; use 1 to {AS2_ID_BYTES_MAX} printable ASCII characters"
    ))
}

/// Keeps repeats, since their `from` may differ, and warns of them.
fn all_certificates(table: &mut Table<'_>) -> Vec<PartnerCertificate> {
    let all = table.list("certificates", certificates).concat();
    for (position, entry) in all.iter().enumerate() {
        if all[..position].iter().any(|earlier| earlier.certificate == entry.certificate) {
            let message =
                format!("{} repeats certificate {}; remove it", entry.file, entry.certificate);
            table.setting.at("certificates").warn(message);
        }
    }
    all
}

/// A path, or `{ certificate, from }`.
fn certificates(setting: Setting<'_>) -> Option<Vec<PartnerCertificate>> {
    let (leaves, from) = if setting.is_table() {
        setting.table(|table| {
            let from = table.get("from", values::time);
            let password = table.get("password", values::secret);
            let read = |file| connection::leaves(file, password.as_ref());
            Some((table.require("certificate", "\"partner.crt\"", read)?, from))
        })?
    } else {
        (connection::leaves(setting, None)?, None)
    };
    leaves.iter().for_each(|leaf| warn_of_dates(setting, leaf, from));
    let file = file_of(setting)?;
    let entry = |certificate| PartnerCertificate { certificate, file: file.clone(), from };
    Some(leaves.into_iter().map(entry).collect())
}

fn warn_of_dates(setting: Setting<'_>, certificate: &Certificate, from: Option<Timestamp>) {
    let (now, end) = (Timestamp::now(), certificate.not_after());
    let day = end.strftime("%F");
    if end < now {
        setting.warn(format!("certificate {certificate} expired on {day}; replace it"));
    } else if now.duration_until(end).unsigned_abs() < EXPIRY_WARNING {
        setting.warn(format!(
            "certificate {certificate} expires on {day}; add its successor beside it"
        ));
    } else if from.is_some_and(|from| from > end) {
        setting.warn(format!(
            "certificate {certificate} expires on {day}, before `from`; correct `from`"
        ));
    }
}

fn algorithm<T: FromStr<Err: Display>>(setting: Setting<'_>) -> Option<T> {
    setting.accept(values::text(setting)?.parse())
}

/// The algorithm of an optional layer, which is on unless it is set to `none`.
fn layer<T: FromStr + Display + Default + Copy>(
    table: &mut Table<'_>,
    key: &'static str,
    all: &[T],
    is_weak: fn(T) -> bool,
) -> Option<T> {
    let Some(setting) = table.setting(key) else { return Some(T::default()) };
    let strong = all.iter().filter(|algorithm| !is_weak(**algorithm)).map(T::to_string);
    let choices = format!("one of: none, {}", strong.collect::<Vec<_>>().join(", "));
    let Data::Text(name) = &setting.node.data else { return setting.mistyped(&choices) };
    match name.parse() {
        _ if name.trim().eq_ignore_ascii_case("none") => None,
        Ok(weak) if is_weak(weak) => {
            setting.refuse(format!("{weak} is too weak to send with; use {choices}"))
        }
        Ok(algorithm) => Some(algorithm),
        Err(_) => setting.refuse(format!("{name:?} is not known; use {choices}")),
    }
}

/// `host` or `host:port`.
fn receipt_host(setting: Setting<'_>) -> Option<ReceiptHost> {
    let text = values::text(setting)?;
    let with_port = text.rsplit_once(':').and_then(|(host, port)| {
        Some(ReceiptHost { host: url::Host::parse(host).ok()?, port: Some(port.parse().ok()?) })
    });
    let alone = || {
        let host = url::Host::parse(&text).ok().or(text.parse().ok().map(url::Host::Ipv6))?;
        Some(ReceiptHost { host, port: None })
    };
    with_port.or_else(alone).filter(|_| !text.contains('*')).or_else(|| {
        setting.refuse("is not a host; write \"mdn.example.com\" or \"mdn.example.com:8443\", with no scheme, path or wildcard")
    })
}
