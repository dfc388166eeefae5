//! URLs, credentials, keys and TLS: what every kind of connection is set up with.

use std::path::PathBuf;

use consign_cms::{Certificate, Identity};
use openssl::x509::X509;
use percent_encoding::percent_decode_str;
use url::Url;

use super::Context;
use crate::keys::{KeyFile, KeyFileError};
use crate::read::{Setting, Table, values};
use crate::{Auth, BasicAuth, ClientTls, Endpoint, Secret, ServerTls, TlsIdentity};

/// Errors never quote a URL, since it may hold a password.
pub(super) fn endpoint(setting: Setting<'_>, schemes: &[&str]) -> Option<Endpoint> {
    let form = || format!("write it as \"{}://host:port\"", schemes.join("://…\" or \""));
    let parsed = Url::parse(values::secret(setting)?.expose());
    let mut url =
        setting.accept(parsed.map_err(|why| format!("is not a URL: {why}; {}", form())))?;
    if !schemes.contains(&url.scheme()) || url.host_str().is_none_or(str::is_empty) {
        return setting.refuse(format!("is not a URL of the right kind; {}", form()));
    }
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let auth = (!url.username().is_empty() || url.password().is_some()).then(|| BasicAuth {
        username: decode(url.username()),
        password: Secret::new(decode(url.password().unwrap_or_default())),
    });
    if url.set_username("").and(url.set_password(None)).is_err() {
        return setting.refuse(format!("has no host; {}", form()));
    }
    Some(Endpoint { url, auth })
}

pub(super) fn http_endpoint(setting: Setting<'_>) -> Option<Endpoint> {
    endpoint(setting, &["https", "http"])
}

/// A proxy's URL, or `none`.
pub(super) fn proxy(setting: Setting<'_>) -> Option<Option<Endpoint>> {
    if !setting.is_table() && values::exact_text(setting)?.trim().eq_ignore_ascii_case("none") {
        return Some(None);
    }
    endpoint(setting, &["http"]).map(Some)
}

pub(super) fn effective_proxy(table: &mut Table<'_>, context: &Context<'_>) -> Option<Endpoint> {
    table.get("proxy", proxy).unwrap_or_else(|| context.proxy.clone())
}

/// Credentials come from `auth` or from the URL.
pub(super) fn sole_auth<T>(table: &Table<'_>, given: Option<T>, in_url: Option<T>) -> Option<T> {
    if given.is_some() && in_url.is_some() {
        return table
            .setting
            .at("url")
            .refuse("holds credentials, and so do the keys beside it; keep one");
    }
    given.or(in_url)
}

pub(super) fn credentials(table: &mut Table<'_>) -> Option<BasicAuth> {
    let username = table.require("username", "\"…\"", |setting| match values::text(setting)? {
        name if name.contains(':') => {
            setting.refuse("holds a colon; put what follows it in `password`")
        }
        name => Some(name),
    });
    let password = table.require("password", "\"…\"", values::secret);
    Some(BasicAuth { username: username?.into(), password: password? })
}

pub(super) fn basic_auth(setting: Setting<'_>) -> Option<BasicAuth> {
    setting.table(credentials)
}

/// `{ username, password }` or `{ bearer }`.
pub(super) fn auth(setting: Setting<'_>) -> Option<Auth> {
    setting.table(|table| match table.setting("bearer") {
        None => credentials(table).map(Auth::Basic),
        Some(bearer) => {
            let token = values::secret(bearer)?;
            if token.expose().is_empty() || http::HeaderValue::from_str(token.expose()).is_err() {
                return bearer.refuse("is empty or holds a line break; give the token alone");
            }
            Some(Auth::Bearer(token))
        }
    })
}

/// A key file, with the setting that names it and takes the blame for it.
struct Named<'a> {
    setting: Setting<'a>,
    path: PathBuf,
}

impl<'a> Named<'a> {
    fn open(setting: Setting<'a>, password: Option<&Secret>) -> Option<(Self, KeyFile)> {
        let named = Self { setting, path: values::path(setting)? };
        let file = named.accept(KeyFile::read(&named.path, password))?;
        setting.note_file(&named.path);
        Some((named, file))
    }

    fn accept<T>(&self, result: Result<T, KeyFileError>) -> Option<T> {
        self.setting.accept(result.map_err(|error| format!("{} {error}", self.path.display())))
    }
}

/// A party's own certificates, without those of its authorities.
pub(super) fn leaves(setting: Setting<'_>, password: Option<&Secret>) -> Option<Vec<Certificate>> {
    let (named, file) = Named::open(setting, password)?;
    named.accept(file.leaves())
}

pub(super) fn authorities(table: &mut Table<'_>, key: &'static str) -> Vec<X509> {
    let read = |setting| {
        let (named, file) = Named::open(setting, None)?;
        named.accept(file.certificates().map(<[X509]>::to_vec))
    };
    table.list(key, read).concat()
}

/// `certificate` and `private_key`, or `pkcs12`, with the other certificates found there.
pub(super) fn identity(table: &mut Table<'_>) -> Option<(Identity, Vec<X509>)> {
    let certificate = table.setting("certificate");
    let private_key = table.setting("private_key");
    let pkcs12 = table.setting("pkcs12");
    let password = match table.setting("password") {
        Some(setting) => Some(values::secret(setting)?),
        None => None,
    };
    let (certificates, key) = match (certificate, private_key, pkcs12) {
        (Some(certificate), key, None) => (certificate, key),
        (None, None, Some(store)) => (store, None),
        _ => {
            return table
                .setting
                .refuse("needs either `certificate` and `private_key`, or `pkcs12`");
        }
    };
    let certificate_file = Named::open(certificates, password.as_ref());
    let key_file = key.map(|key| Named::open(key, password.as_ref()));
    let (named, file) = certificate_file?;
    let mut chain = named.accept(file.certificates())?.to_vec();
    if key.is_none() && pkcs12.is_none() && !file.has_private_key() {
        return table.setting.refuse("has no key for its certificate; add private_key = \"FILE\"");
    }
    let (named, file) = key_file.unwrap_or(Some((named, file)))?;
    let identity = named.accept(file.into_identity(&chain))?;
    chain.retain(|other| **other != *identity.certificate().x509());
    Some((identity, chain))
}

fn tls_identity(table: &mut Table<'_>) -> Option<TlsIdentity> {
    let (identity, chain) = identity(table)?;
    let certificate = identity.certificate().x509().to_owned();
    Some(TlsIdentity { certificate, chain, private_key: identity.private_key().to_owned() })
}

pub(super) fn server_tls(setting: Setting<'_>) -> Option<ServerTls> {
    setting.table(|table| {
        let client_ca = authorities(table, "client_ca");
        Some(ServerTls { identity: tls_identity(table)?, client_ca })
    })
}

pub(super) fn client_tls(setting: Setting<'_>) -> Option<ClientTls> {
    setting.table(|table| {
        let ca = authorities(table, "ca");
        let given =
            ["certificate", "private_key", "pkcs12", "password"].map(|key| table.setting(key));
        let has_identity = given.iter().any(Option::is_some);
        Some(ClientTls { ca, identity: if has_identity { tls_identity(table) } else { None } })
    })
}
