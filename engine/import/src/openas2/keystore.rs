//! A PKCS#12 keystore with several keys, each under an alias.
//!
//! OpenSSL opens every certificate but only the first key. So the keys are picked out of the file
//! still encrypted, and handed to it one by one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use consign_cms::Certificate;
use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use yasna::{ASN1Result, BERReader, Tag};

use super::files;

const JKS_MAGIC: [u8; 4] = [0xFE, 0xED, 0xFE, 0xED];
const DATA: &[u64] = &[1, 2, 840, 113_549, 1, 7, 1];
const ENCRYPTED_KEY_BAG: &[u64] = &[1, 2, 840, 113_549, 1, 12, 10, 1, 2];
const CHAIN_LENGTH_MAX: usize = 10;

#[derive(Default)]
pub struct Keystore {
    /// By alias in lower case, since Java ignores its case.
    entries: BTreeMap<String, KeystoreEntry>,
    /// Those without an alias: the authorities in a key's chain.
    issuers: Vec<Certificate>,
}

pub struct KeystoreEntry {
    pub alias: String,
    pub certificate: Certificate,
    pub key: Option<PKey<Private>>,
}

impl Keystore {
    pub(super) fn read(path: &Path, password: &str) -> Result<Self> {
        let bytes = files::read(path)?;
        Self::parse(&bytes, password).with_context(|| format!("keystore {}", path.display()))
    }

    fn parse(bytes: &[u8], password: &str) -> Result<Self> {
        consign_cms::init();
        ensure!(
            !bytes.starts_with(&JKS_MAGIC),
            "it is in JKS form; convert it with `keytool -importkeystore -deststoretype pkcs12`, \
             put the result in its place, and import again"
        );
        let store = Pkcs12::from_der(bytes).ok().context("it is not PKCS#12; get a whole copy")?;
        let opened = (!password.contains('\0')).then(|| store.parse2(password).ok()).flatten();
        let opened = opened.context("its password does not open it; check --properties")?;
        let mut keys = Vec::from_iter(opened.pkey);
        for key in encrypted_keys(bytes).context("its keys cannot be read")? {
            keys.extend(PKey::private_key_from_pkcs8_passphrase(&key, password.as_bytes()));
        }
        let mut keystore = Self::default();
        for x509 in opened.cert.into_iter().chain(opened.ca.into_iter().flatten()) {
            let alias = x509.alias().map(|alias| String::from_utf8_lossy(alias).into_owned());
            // One that is unusable is reported as missing if anything names it.
            let Ok(certificate) = Certificate::from_x509(x509) else { continue };
            let key = keys.iter().find(|key| certificate.public_key().public_eq(key)).cloned();
            match alias.or_else(|| key.is_some().then(|| "key".into())) {
                Some(alias) => {
                    keystore
                        .entries
                        .insert(alias.to_lowercase(), KeystoreEntry { alias, certificate, key });
                }
                None => keystore.issuers.push(certificate),
            }
        }
        Ok(keystore)
    }

    pub fn get(&self, alias: &str) -> Option<&KeystoreEntry> {
        self.entries.get(&alias.to_lowercase())
    }

    /// The entry of that alias, or else the first, that has a private key.
    pub fn private_entry(&self, alias: Option<&str>) -> Result<&KeystoreEntry> {
        let is_wanted =
            |entry: &&KeystoreEntry| alias.is_none_or(|it| it.eq_ignore_ascii_case(&entry.alias));
        match self.entries.values().filter(is_wanted).find(|entry| entry.key.is_some()) {
            Some(entry) => Ok(entry),
            None => bail!("the keystore has no such private key; check its aliases with keytool"),
        }
    }

    /// Those that Java trusts in a trust store. The issuers in a key's chain are not among them.
    pub fn trusted_certificates(&self) -> Vec<Certificate> {
        self.entries.values().map(|entry| entry.certificate.clone()).collect()
    }

    /// The entry's certificate, then its issuers.
    pub fn chain(&self, entry: &KeystoreEntry) -> Vec<Certificate> {
        let all = [self.trusted_certificates(), self.issuers.clone()].concat();
        let issuer = |subject: &Certificate| {
            let signed =
                |it: &&Certificate| subject.x509().verify(it.public_key()).unwrap_or(false);
            all.iter().filter(|&it| it != subject).find(signed).cloned()
        };
        std::iter::successors(Some(entry.certificate.clone()), issuer)
            .take(CHAIN_LENGTH_MAX)
            .collect()
    }
}

/// Each is a PKCS#8 EncryptedPrivateKeyInfo (RFC 7292 §4.2.2).
fn encrypted_keys(pfx: &[u8]) -> ASN1Result<Vec<Vec<u8>>> {
    let mut keys = Vec::new();
    let Some(outer) = elements(pfx)?.into_iter().nth(1) else { return Ok(keys) };
    let Some(safes) = content(&outer, DATA, |reader| reader.read_bytes())? else { return Ok(keys) };
    for safe in elements(&safes)? {
        let Some(bags) = content(&safe, DATA, |reader| reader.read_bytes())? else { continue };
        for bag in elements(&bags)? {
            keys.extend(content(&bag, ENCRYPTED_KEY_BAG, |reader| reader.read_der())?);
        }
    }
    Ok(keys)
}

fn elements(sequence: &[u8]) -> ASN1Result<Vec<Vec<u8>>> {
    yasna::parse_ber(sequence, |reader| reader.collect_sequence_of(|element| element.read_der()))
}

/// Reads the value in `SEQUENCE { type, [0] value, .. }`, if it is of this type.
fn content(
    sequence: &[u8],
    wanted: &[u64],
    read: impl FnOnce(BERReader<'_, '_>) -> ASN1Result<Vec<u8>>,
) -> ASN1Result<Option<Vec<u8>>> {
    let [kind, value, ..] = &elements(sequence)?[..] else { return Ok(None) };
    if yasna::parse_ber(kind, |reader| reader.read_oid())?.components() != wanted {
        return Ok(None);
    }
    yasna::parse_ber(value, |reader| reader.read_tagged(Tag::context(0), read)).map(Some)
}
