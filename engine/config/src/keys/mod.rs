//! Certificates and private keys in the forms that people have them.
//!
//! The content decides, never the file's extension. Nothing here asks for a password on the
//! terminal.

mod new;
mod pem;
mod ssh;
mod ssh_public;
mod upload;

use std::path::Path;

use consign_cms::{Certificate, Identity};
use openssl::pkcs7::Pkcs7;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;

pub use new::{VALIDITY_DAYS_DEFAULT, generate, save};
pub use ssh::SshKeyFile;
pub use ssh_public::ssh_public_keys;
pub use upload::{is_upload, upload_name};

use crate::values::Secret;

/// Where uploaded certificates and keys go, beside the configuration file.
pub(crate) const UPLOAD_DIRECTORY: &str = "keys";
/// A bundle of every public authority is about 250 KiB.
pub(crate) const KEY_FILE_BYTES_MAX: u64 = 4 << 20;
/// Finding the leaves compares each certificate with every other.
const CHAIN_LENGTH_MAX: usize = 100;
const JAVA_KEYSTORE_MAGIC: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];

/// Why a file gives no certificate or key. The text follows the file's name in a sentence.
#[derive(Debug, thiserror::Error)]
pub enum KeyFileError {
    #[error("cannot be read: {0}; check the path and its permissions")]
    Unreadable(#[from] std::io::Error),
    #[error("is not a certificate or key in PEM, DER, PKCS#7 or PKCS#12 form; export it as PEM")]
    Unrecognised,
    #[error("is empty; get a whole copy")]
    Empty,
    #[error("is a Java keystore; convert it with `keytool -importkeystore -deststoretype pkcs12`")]
    JavaKeystore,
    #[error("has a {0} block that is cut off or damaged; get a whole copy")]
    Damaged(String),
    #[error("holds no certificate; name the file with the certificate, often .crt, .cer or .p7b")]
    NoCertificate,
    #[error("holds no private key; name the file with the key, often .key or .p12")]
    NoPrivateKey,
    #[error("holds more than {CHAIN_LENGTH_MAX} certificates; keep only the party's own")]
    TooManyCertificates,
    #[error("is encrypted; give its `password`")]
    PasswordNeeded,
    #[error("does not open with this password; correct `password`")]
    WrongPassword,
    #[error("holds a key that is not for certificate {0}; name the key it was issued for")]
    Mismatch(Certificate),
    #[error("is unusable: {0}")]
    Unusable(#[from] consign_cms::KeyError),
}

/// All that one file holds.
#[derive(Default)]
pub struct KeyFile {
    certificates: Vec<X509>,
    /// Kept as a result, because a key that does not open is no matter where only the
    /// certificates beside it are wanted.
    private_key: Option<Result<PKey<Private>, KeyFileError>>,
}

impl KeyFile {
    pub fn read(path: &Path, password: Option<&Secret>) -> Result<Self, KeyFileError> {
        Self::parse(&crate::read::file(path, KEY_FILE_BYTES_MAX)?, password)
    }

    pub fn parse(bytes: &[u8], password: Option<&Secret>) -> Result<Self, KeyFileError> {
        // Old PKCS#12 files need the ciphers that this loads.
        consign_cms::init();
        if bytes.trim_ascii().is_empty() {
            return Err(KeyFileError::Empty);
        }
        if bytes.starts_with(&JAVA_KEYSTORE_MAGIC) {
            return Err(KeyFileError::JavaKeystore);
        }
        if let Some(file) = Self::from_der(bytes, password)? {
            return Ok(file);
        }
        // Windows saves text with a byte order mark, and PowerShell as UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let blocks = pem::blocks(&text).map_err(KeyFileError::Damaged)?;
        if blocks.is_empty() {
            let der = pem::decode(&text).ok_or(KeyFileError::Unrecognised)?;
            return Self::from_der(&der, password)?.ok_or(KeyFileError::Unrecognised);
        }
        let mut file = Self::default();
        for block in blocks {
            if block.label.ends_with("PRIVATE KEY") {
                file.private_key.get_or_insert_with(|| private_key_from_pem(&block, password));
            } else if block.label.ends_with("CERTIFICATE") || block.label.contains("PKCS") {
                let certificates = certificates_from_der(&block.der);
                file.certificates.extend(certificates.ok_or(KeyFileError::Damaged(block.label))?);
            }
        }
        Ok(file)
    }

    fn from_der(der: &[u8], password: Option<&Secret>) -> Result<Option<Self>, KeyFileError> {
        const SEQUENCE: u8 = 0x30;
        if der.first() != Some(&SEQUENCE) {
            return Ok(None);
        }
        if let Some(certificates) = certificates_from_der(der) {
            return Ok(Some(Self { certificates, private_key: None }));
        }
        if let Ok(store) = Pkcs12::from_der(der) {
            // A C string cannot hold NUL, so no store has such a password.
            let text = Some(password.map_or("", Secret::expose)).filter(|t| !t.contains('\0'));
            let opened = text.and_then(|text| store.parse2(text).ok()).ok_or(locked(password))?;
            let certificates = opened.cert.into_iter().chain(opened.ca.into_iter().flatten());
            let private_key = opened.pkey.map(Ok);
            return Ok(Some(Self { certificates: certificates.collect(), private_key }));
        }
        let private_key = private_key_from_der(der, password);
        Ok(private_key.map(|key| Self { certificates: Vec::new(), private_key: Some(key) }))
    }

    /// Every certificate, in the order of the file. There is at least one.
    pub fn certificates(&self) -> Result<&[X509], KeyFileError> {
        if self.certificates.is_empty() {
            return Err(KeyFileError::NoCertificate);
        }
        Ok(&self.certificates)
    }

    /// The certificates that issued no other in the file, so the party's own and not its
    /// authority's. There is at least one.
    pub fn leaves(&self) -> Result<Vec<Certificate>, KeyFileError> {
        let all = self.certificates()?;
        if all.len() > CHAIN_LENGTH_MAX {
            return Err(KeyFileError::TooManyCertificates);
        }
        let mut leaves = Vec::new();
        for x509 in all.iter().filter(|x509| !all.iter().any(|other| has_issued(x509, other))) {
            let leaf = Certificate::from_x509(x509.clone())?;
            if !leaves.contains(&leaf) {
                leaves.push(leaf);
            }
        }
        if leaves.is_empty() { Err(KeyFileError::NoCertificate) } else { Ok(leaves) }
    }

    pub fn has_private_key(&self) -> bool {
        self.private_key.is_some()
    }

    pub fn into_private_key(self) -> Result<PKey<Private>, KeyFileError> {
        self.private_key.ok_or(KeyFileError::NoPrivateKey)?
    }

    /// Pairs this file's private key with the one of `certificates` that it belongs to.
    pub fn into_identity(self, certificates: &[X509]) -> Result<Identity, KeyFileError> {
        let key = self.into_private_key()?;
        let fits = |x509: &&X509| x509.public_key().is_ok_and(|public| public.public_eq(&key));
        let x509 = certificates.iter().find(fits).or(certificates.first());
        let certificate = Certificate::from_x509(x509.ok_or(KeyFileError::NoCertificate)?.clone())?;
        Identity::new(certificate.clone(), key).map_err(|_| KeyFileError::Mismatch(certificate))
    }
}

fn locked(password: Option<&Secret>) -> KeyFileError {
    if password.is_some() { KeyFileError::WrongPassword } else { KeyFileError::PasswordNeeded }
}

fn certificates_from_der(der: &[u8]) -> Option<Vec<X509>> {
    if let Ok(certificate) = X509::from_der(der) {
        return Some(vec![certificate]);
    }
    let bundle = Pkcs7::from_der(der).ok()?;
    Some(bundle.signed()?.certificates()?.iter().map(ToOwned::to_owned).collect())
}

/// Hands OpenSSL the password. With a callback in place it never prompts.
fn fill_password(buffer: &mut [u8], password: Option<&Secret>) -> usize {
    let password = password.map_or("", Secret::expose).as_bytes();
    buffer.iter_mut().zip(password).map(|(slot, byte)| *slot = *byte).count()
}

fn private_key_from_pem(
    block: &pem::Block,
    password: Option<&Secret>,
) -> Result<PKey<Private>, KeyFileError> {
    let supply = |buffer: &mut [u8]| Ok(fill_password(buffer, password));
    PKey::private_key_from_pem_callback(block.to_pem().as_bytes(), supply).map_err(|_| {
        if block.is_encrypted() {
            locked(password)
        } else {
            KeyFileError::Damaged(block.label.clone())
        }
    })
}

/// `None` if it is no private key at all.
fn private_key_from_der(
    der: &[u8],
    password: Option<&Secret>,
) -> Option<Result<PKey<Private>, KeyFileError>> {
    if let Ok(key) = PKey::private_key_from_der(der) {
        return Some(Ok(key));
    }
    let mut is_encrypted = false;
    let key = PKey::private_key_from_pkcs8_callback(der, |buffer| {
        is_encrypted = true;
        Ok(fill_password(buffer, password))
    });
    is_encrypted.then(|| key.map_err(|_| locked(password)))
}

/// A self-signed certificate has no issuer here, even if a renewal shares its name and key.
fn has_issued(issuer: &X509, subject: &X509) -> bool {
    let names = |issuer: &X509| {
        subject.issuer_name().try_cmp(issuer.subject_name()).is_ok_and(|order| order.is_eq())
    };
    names(issuer)
        && !names(subject)
        && issuer.public_key().and_then(|key| subject.verify(&key)).unwrap_or(false)
}
