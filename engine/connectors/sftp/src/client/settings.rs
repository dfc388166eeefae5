//! The settings that name an SFTP server and our login there.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use consign_config::formats::{self, List};
use consign_config::{Secret, Setting, define_formats};
use percent_encoding::percent_decode_str;
use russh::keys::ssh_key::Fingerprint;
use russh::keys::{HashAlg, PrivateKey, PublicKey};
use schemars::JsonSchema;
use serde::Deserialize;

use super::private_key;

const DEFAULT_PORT: u16 = 22;
const CONNECTIONS_MAX: u32 = 64;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Server {
    /// The user, the server and the folder. /~/in is a folder in the user's home.
    #[serde(with = "SftpUrl")]
    #[schemars(title = "URL", example = &"sftp://edi@bank.example/in")]
    #[schemars(extend("x-group" = "Server and login"))]
    pub url: Address,
    /// The fingerprint of the server's key, as SHA256:…. List two during a planned change.
    #[serde(default, with = "List::<HostKey>")]
    pub host_key: Vec<Fingerprint>,
    /// Our key, in OpenSSH, PEM or PuTTY form.
    #[serde(default, with = "formats::Path")]
    #[schemars(title = "Private key file", extend("x-input" = "ssh-private-key"))]
    private_key: Option<PathBuf>,
    /// Opens an encrypted private key.
    #[serde(default, with = "formats::Password")]
    passphrase: Option<Secret>,
    /// In place of a private key, or with it if the server asks for both.
    #[serde(default, with = "formats::Password")]
    pub password: Option<Secret>,
    /// The most connections that are open at once. In a cluster, on each node.
    #[serde(with = "Connections")]
    #[schemars(extend("default" = 4, "x-group" = "Connections", "x-advanced" = true))]
    pub connections: u32,
    /// How long the server may stay silent when it owes an answer.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Time-out", extend("default" = "1m"))]
    pub timeout: Duration,
    /// How long connecting may take, and then logging in.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Connect time-out", extend("default" = "20s"))]
    pub connect_timeout: Duration,
    /// What `private_key` holds.
    #[serde(skip)]
    pub key: Option<Arc<PrivateKey>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Address {
    pub user: String,
    /// An IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
    /// Without a final slash, unless it is the root. It is empty for the user's home.
    pub folder: String,
    password: Option<Secret>,
}

impl Server {
    /// For `complete` of the settings that hold these.
    pub fn complete(&mut self, table: &Setting) {
        self.password =
            formats::sole_credentials(table, self.password.take(), self.url.password.take());
        if let Some(path) = self.private_key.as_ref().filter(|_| !table.has_refused("passphrase")) {
            let setting = table.at("private_key");
            self.key = private_key::read(&setting, path, self.passphrase.as_ref()).map(Arc::new);
        }
        let has = |key| table.child(key).is_some();
        if !has("private_key") && !has("password") && self.password.is_none() {
            table.error("has no login; add private_key = \"FILE\" or password = \"…\"");
        } else if has("passphrase") && !has("private_key") {
            table.at("passphrase").error("opens a `private_key`, and there is none; remove it");
        }
        if self.host_key.is_empty() && !table.has_refused("host_key") {
            table.warn(
                "has no `host_key`, so it will not log in; the connection test shows the server's",
            );
        }
    }

    /// Another user may see other files under the same path.
    pub fn remote_folder(&self) -> PathBuf {
        let Address { user, host, port, folder, .. } = &self.url;
        let home = if folder.starts_with('/') { "" } else { "/~/" };
        format!("sftp:/{user}@{}:{port}{home}{folder}", host.to_lowercase()).into()
    }

    /// The host, with its port if that is not the usual one.
    pub fn name(&self) -> String {
        match self.url.port {
            DEFAULT_PORT => self.url.host.clone(),
            port => format!("{}:{port}", self.url.host),
        }
    }
}

define_formats! {
    SftpUrl: Address = address, written as formats::Password { "x-secret": "url-credentials" };
    HostKey: Fingerprint = host_key, written as String {};
    Connections: u32 = connections, written as u32 { "minimum": 1, "maximum": CONNECTIONS_MAX };
}

fn address(setting: &Setting) -> Option<Address> {
    let endpoint = formats::endpoint(setting, &["sftp"])?;
    let (url, auth) = (endpoint.url, endpoint.auth);
    let user = auth.as_ref().map(|auth| auth.username.clone()).unwrap_or_default();
    // A URL that is kept in a secret has been passed over, and its stand-in names no user.
    if user.is_empty() && !(setting.is_table() && setting.is_without_secrets()) {
        return setting.refuse("names no user; write it as \"sftp://USER@host/folder\"");
    }
    if url.query().is_some() || url.fragment().is_some() {
        return setting.refuse("holds ? or #; write them as %3F and %23");
    }
    let Ok(path) = percent_decode_str(url.path()).decode_utf8() else {
        return setting.refuse("has a folder that is not UTF-8; write its name as plain text");
    };
    let folder = match path.trim_end_matches('/') {
        "" if !path.is_empty() => "/",
        "/~" => "",
        path => path.strip_prefix("/~/").unwrap_or(path),
    };
    Some(Address {
        user,
        host: url.host_str()?.to_owned(),
        port: url.port().unwrap_or(DEFAULT_PORT),
        folder: folder.to_owned(),
        password: auth.map(|auth| auth.password).filter(|it| !it.expose().is_empty()),
    })
}

fn host_key(setting: &Setting) -> Option<Fingerprint> {
    fingerprint(&setting.text()?).or_else(|| {
        setting.refuse(
            "is not a SHA-256 fingerprint; write it as \"SHA256:…\", as `ssh-keygen -l` and the \
             connection test show it",
        )
    })
}

/// People paste whole lines: that of `ssh-keygen -l` or WinSCP, or the public key itself.
fn fingerprint(text: &str) -> Option<Fingerprint> {
    let words: Vec<_> = text.split_whitespace().collect();
    let of_word = |word: &&str| {
        let has_prefix = word.get(..7).is_some_and(|it| it.eq_ignore_ascii_case("SHA256:"));
        let digest = if has_prefix { word.get(7..)? } else { word };
        format!("SHA256:{}", digest.trim_end_matches(['=', '.'])).parse().ok()
    };
    let of_key = |pair: &[&str]| PublicKey::from_openssh(&pair.join(" ")).ok();
    let key = words.windows(2).find_map(of_key);
    key.map(|key| key.fingerprint(HashAlg::Sha256)).or_else(|| words.iter().find_map(of_word))
}

fn connections(setting: &Setting) -> Option<u32> {
    match <formats::Count as formats::Format>::read(setting)? {
        count @ ..=CONNECTIONS_MAX => Some(count),
        _ => setting.refuse(format!("is too many; use at most {CONNECTIONS_MAX}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_key_is_read_as_tools_show_it() {
        let key =
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f";
        let expected = PublicKey::from_openssh(key).unwrap().fingerprint(HashAlg::Sha256);
        let digest = expected.to_string().replace("SHA256:", "");
        for text in [
            format!("SHA256:{digest}"),
            format!("sha256:{digest}="),
            format!("256 SHA256:{digest} root@bank (ED25519)"),
            format!("ssh-ed25519 255 {digest}"),
            format!("[bank.example]:2222 {key}"),
        ] {
            assert_eq!(fingerprint(&text), Some(expected), "{text}");
        }
        for text in ["MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48", "SHA256:abc", "é"] {
            assert_eq!(fingerprint(text), None, "{text}");
        }
    }
}
