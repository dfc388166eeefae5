//! URLs and proxies. Each can be written like a secret, since it may hold one.

use percent_encoding::percent_decode_str;
use url::Url;

use super::definition::Format;
use super::secrets::Password;
use crate::define_formats;
use crate::read::Setting;
use crate::values::{BasicAuth, Endpoint, Secret};

const HTTP: &[&str] = &["https", "http"];

define_formats! {
    /// An HTTP(S) URL, without its credentials. Take those with [`credentials_from_url`].
    pub HttpUrl: Url = |it| Some(endpoint(it, HTTP)?.url),
        written as Password { "x-secret": "url-credentials" };
    /// An HTTP(S) URL whose path is a secret too.
    pub WebhookUrl: Endpoint = |it| endpoint(it, HTTP),
        written as Password { "x-secret": "url-path" };
    /// An address of our own that partners are given, and that every user may see.
    pub PublicUrl: Url = public_url, written as Password { "x-secret": "public-url" };
    /// A proxy's URL, or `none`. See [`inherit_proxy`].
    pub Proxy: Option<Endpoint> = proxy, written as Password { "x-secret": "url-credentials" };
}

/// A URL with one of `schemes`. Errors never quote a URL, since it may hold a password.
pub fn endpoint(setting: &Setting, schemes: &[&str]) -> Option<Endpoint> {
    let form = || format!("write it as \"{}://host:port\"", schemes.join("://…\" or \""));
    let text = Password::read(setting)?;
    let parsed = match setting.is_stand_in(&text) {
        // The scheme that goes with the most of the other keys.
        true if schemes == HTTP => Url::parse(&format!("https://{}", text.expose())),
        true => Url::parse(&format!("{}://{}", schemes.last()?, text.expose())),
        false => Url::parse(text.expose()),
    };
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

fn public_url(setting: &Setting) -> Option<Url> {
    let endpoint = endpoint(setting, HTTP)?;
    if endpoint.auth.is_some() {
        return setting.refuse(
            "holds credentials, which every partner would see; use a partner's `require_auth`",
        );
    }
    Some(endpoint.url)
}

fn proxy(setting: &Setting) -> Option<Option<Endpoint>> {
    if !setting.is_table() && setting.exact_text()?.trim().eq_ignore_ascii_case("none") {
        return Some(None);
    }
    endpoint(setting, &["http"]).map(Some)
}

/// Gives a table that has no `proxy` key the proxy of `[settings]`.
pub fn inherit_proxy(table: &Setting, own: &mut Option<Endpoint>) {
    if table.child("proxy").is_none() {
        let default = table.root().child("settings").and_then(|it| it.child("proxy"));
        *own = default.as_ref().and_then(proxy).flatten();
    }
}

/// Moves the credentials that the table's `url`, an [`HttpUrl`], was written with into `auth`.
pub fn credentials_from_url<T: From<BasicAuth>>(table: &Setting, auth: &mut Option<T>) {
    let in_url = table.child("url").and_then(|url| endpoint(&url, HTTP)?.auth);
    *auth = sole_credentials(table, auth.take(), in_url.map(T::from));
}

/// Credentials come from the table's own keys or from its `url`, never from both.
pub fn sole_credentials<T>(table: &Setting, given: Option<T>, in_url: Option<T>) -> Option<T> {
    if given.is_some() && in_url.is_some() {
        return table.at("url").refuse("holds credentials, and so do the keys beside it; keep one");
    }
    given.or(in_url)
}
