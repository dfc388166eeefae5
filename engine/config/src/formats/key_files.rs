//! Settings that name certificate and key files, and the `tls` tables that are made of them.

use std::path::PathBuf;

use consign_cms::{Certificate, Identity};
use openssl::x509::X509;
use schemars::JsonSchema;
use serde::Deserialize;

use super::definition::{Format, List};
use super::scalars::Path;
use super::secrets::Password;
use crate::define_formats;
use crate::keys::{KEY_FILE_BYTES_MAX, KeyFile, KeyFileError};
use crate::read::Setting;
use crate::values::{ClientTls, Secret, ServerTls, TlsIdentity};

define_formats! {
    /// Files with the certificates of authorities.
    pub Authorities: Vec<X509> = authorities, written as List<Path> {};
    /// The `tls` table of something that listens.
    pub TlsServer: ServerTls = server_tls, written as ServerTlsKeys { "x-label-prefix": "TLS" };
    /// The `tls` table of something that connects.
    pub TlsClient: ClientTls = client_tls, written as ClientTlsKeys { "x-label-prefix": "TLS" };
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct KeyPair {
    /// Other certificates in the file are its chain.
    #[serde(default, with = "Path")]
    #[schemars(title = "Certificate file")]
    certificate: Option<PathBuf>,
    /// Not needed if the certificate file holds the key.
    #[serde(default, with = "Path")]
    #[schemars(title = "Private key file")]
    private_key: Option<PathBuf>,
    /// In place of the two files.
    #[serde(default, with = "Path")]
    #[schemars(title = "PKCS#12 file")]
    pkcs12: Option<PathBuf>,
    /// Opens an encrypted key or the PKCS#12 file.
    #[serde(default, with = "Password")]
    #[schemars(title = "Key password")]
    password: Option<Secret>,
}

#[derive(Deserialize, JsonSchema)]
struct ServerTlsKeys {
    #[schemars(flatten)]
    key_pair: KeyPair,
    /// Every client must then present a certificate from one.
    #[serde(default, with = "Authorities")]
    #[schemars(title = "Client authority files")]
    client_ca: Vec<X509>,
}

#[derive(Deserialize, JsonSchema)]
struct ClientTlsKeys {
    /// Authorities, in place of the system's; or the server's own certificate, to pin it.
    #[serde(default, with = "Authorities")]
    #[schemars(title = "Trusted certificate files")]
    ca: Vec<X509>,
    #[schemars(flatten)]
    key_pair: KeyPair,
}

/// A key file, with the setting that names it and takes the blame for it.
struct NamedFile {
    setting: Setting,
    path: PathBuf,
}

impl NamedFile {
    fn open(setting: Setting, path: PathBuf, password: Option<&Secret>) -> Option<(Self, KeyFile)> {
        let named = Self { setting, path };
        let content = named.setting.read_file(&named.path, KEY_FILE_BYTES_MAX);
        let content = named.accept(content.map_err(KeyFileError::from))?;
        let file = named.accept(KeyFile::parse(&content, password))?;
        Some((named, file))
    }

    fn accept<T>(&self, result: Result<T, KeyFileError>) -> Option<T> {
        self.setting.accept(result.map_err(|error| format!("{} {error}", self.path.display())))
    }
}

/// A party's own certificates in the file that `setting` names, without those of its authorities.
pub(crate) fn leaf_certificates(
    setting: &Setting,
    password: Option<&Secret>,
) -> Option<Vec<Certificate>> {
    let path = Path::read(setting)?;
    if password.is_some_and(|password| setting.is_stand_in(password)) {
        return Some(vec![setting.pass_over_key(&path)?.certificate().clone()]);
    }
    let (named, file) = NamedFile::open(setting.clone(), path, password)?;
    named.accept(file.leaves())
}

fn authorities(setting: &Setting) -> Option<Vec<X509>> {
    let read = |element: &Setting| {
        let path = Path::read(element)?;
        let known = &setting.reader.authorities;
        if let Some(certificates) = known.borrow().get(&path) {
            return Some(certificates.clone());
        }
        let (named, file) = NamedFile::open(element.clone(), path, None)?;
        let certificates = named.accept(file.certificates())?.to_vec();
        known.borrow_mut().insert(named.path, certificates.clone());
        Some(certificates)
    };
    Some(setting.elements().iter().filter_map(read).flatten().collect())
}

impl KeyPair {
    const KEYS: [&str; 4] = ["certificate", "private_key", "pkcs12", "password"];

    /// Loads the key and its certificate, and gives the other certificates that were found there.
    /// Without secrets, the key and its certificate are stand-ins, and the real one is among those.
    pub(crate) fn open(self, table: &Setting) -> Option<(Identity, Vec<X509>)> {
        // Without the refused value the files would seem to have further mistakes.
        if Self::KEYS.iter().any(|key| table.has_refused(key)) {
            return None;
        }
        let open = |key, path| NamedFile::open(table.at(key), path, self.password.as_ref());
        let is_store = self.pkcs12.is_some();
        let (key, path) = match (self.certificate, &self.private_key, self.pkcs12) {
            (Some(path), _, None) => ("certificate", path),
            (None, None, Some(path)) => ("pkcs12", path),
            _ => return table.refuse("needs either `certificate` and `private_key`, or `pkcs12`"),
        };
        if table.is_without_secrets() {
            let Some(private_key) = self.private_key.filter(|it| *it != path) else {
                return Some((table.at(key).pass_over_key(&path)?, Vec::new()));
            };
            let stand_in = table.at("private_key").pass_over_key(&private_key);
            let (named, file) = open(key, path)?;
            return Some((stand_in?, named.accept(file.certificates())?.to_vec()));
        }
        let certificate_file = open(key, path);
        let key_file = self.private_key.map(|path| open("private_key", path));
        let (named, file) = certificate_file?;
        let mut chain = named.accept(file.certificates())?.to_vec();
        if key_file.is_none() && !is_store && !file.has_private_key() {
            return table.refuse("has no key for its certificate; add private_key = \"FILE\"");
        }
        let (named, file) = key_file.unwrap_or(Some((named, file)))?;
        let identity = named.accept(file.into_identity(&chain))?;
        chain.retain(|other| **other != *identity.certificate().x509());
        Some((identity, chain))
    }

    fn open_for_tls(self, table: &Setting) -> Option<TlsIdentity> {
        let (identity, chain) = self.open(table)?;
        let certificate = identity.certificate().x509().to_owned();
        Some(TlsIdentity { certificate, chain, private_key: identity.private_key().to_owned() })
    }
}

fn server_tls(table: &Setting) -> Option<ServerTls> {
    let keys: ServerTlsKeys = table.read()?;
    Some(ServerTls { identity: keys.key_pair.open_for_tls(table)?, client_ca: keys.client_ca })
}

fn client_tls(table: &Setting) -> Option<ClientTls> {
    let keys: ClientTlsKeys = table.read()?;
    let has_identity = KeyPair::KEYS.iter().any(|key| table.child(key).is_some());
    let identity = if has_identity { keys.key_pair.open_for_tls(table) } else { None };
    Some(ClientTls { ca: keys.ca, identity })
}
