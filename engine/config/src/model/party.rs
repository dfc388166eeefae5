//! Stations, which are us, and partners, which are everyone else.

use std::time::Duration;

use consign_cms::{
    Certificate, Cipher, Digest, GcmWrapping, Identity, KeyTransport, SignatureScheme,
};
use jiff::Timestamp;
use smol_str::SmolStr;
use url::Url;

use super::{BasicAuth, ClientTls, Endpoint, Template, WrittenDuration};

#[derive(Debug, Clone)]
pub struct Station {
    pub name: SmolStr,
    pub as2_id: SmolStr,
    pub keys: Vec<StationKey>,
}

#[derive(Debug, Clone)]
pub struct StationKey {
    pub identity: Identity,
    /// The file with its certificate, as the configuration names it.
    pub file: SmolStr,
    /// False for a key on standby, which only decrypts.
    pub signs: bool,
    /// It signs from this time on. It decrypts at once.
    pub from: Option<Timestamp>,
}

impl Station {
    /// The newest valid key that has started. If all of those have expired, the one that lasted
    /// longest: whether that will do is for the partner to say.
    pub fn signing_key(&self, now: Timestamp) -> Option<&Identity> {
        let keys = self.keys.iter().filter(|key| key.signs);
        in_force(keys.map(|key| (&key.identity, key.identity.certificate(), key.from)), now)
    }

    /// Every key, started or not, since partners switch when they please.
    pub fn decryption_keys(&self) -> impl Iterator<Item = &Identity> + Clone {
        self.keys.iter().map(|key| &key.identity)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Partner {
    pub name: SmolStr,
    pub as2_id: SmolStr,
    pub certificates: Vec<PartnerCertificate>,
    /// Theirs, or the station key that they encrypt to.
    pub allow_expired_certificates: bool,
    /// RC2 and MD5, inbound only.
    pub allow_weak_algorithms: bool,
    pub require_signature: bool,
    pub require_encryption: bool,
    /// The credentials that their requests must carry.
    pub require_auth: Option<BasicAuth>,
    /// If there are any, their requests must come over TLS with one of these.
    pub client_certificates: Vec<Certificate>,

    pub url: Option<Url>,
    pub sign: Option<Digest>,
    pub encrypt: Option<Cipher>,
    pub signature_scheme: SignatureScheme,
    pub key_transport: KeyTransport,
    pub gcm_wrapping: GcmWrapping,
    pub compress: Compress,
    pub transfer_encoding: TransferEncoding,
    pub subject: Option<Template>,
    /// For messages that have no content type of their own.
    pub content_type: Option<SmolStr>,
    pub receipt: Receipt,
    pub signed_receipt: bool,
    pub receipt_timeout: WrittenDuration,
    /// Test a URL with [`Self::allows_receipt_url`].
    pub receipt_hosts: Vec<ReceiptHost>,

    /// How long their server may stay silent.
    pub timeout: Duration,
    pub connect_timeout: Duration,
    /// The credentials that we send.
    pub auth: Option<BasicAuth>,
    pub tls: ClientTls,
    /// The proxy to use: their own, or that of `[settings]`.
    pub proxy: Option<Endpoint>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartnerCertificate {
    pub certificate: Certificate,
    /// As the configuration names it.
    pub file: SmolStr,
    /// We encrypt to it from this time on. It verifies at once.
    pub from: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReceiptHost {
    pub host: url::Host,
    /// Any port, if absent.
    pub port: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Compress {
    None,
    BeforeSigning,
    AfterSigning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TransferEncoding {
    Binary,
    Base64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Receipt {
    None,
    Sync,
    Async,
}

/// Why nothing can be encrypted for a partner now.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoCertificate {
    #[error(
        "partner {0} has no RSA certificate in force to encrypt for; add one to its \
         `certificates`, or set encrypt = \"none\""
    )]
    Missing(SmolStr),
    #[error(
        "certificate {1} of partner {0} expired on {expiry}; add their new one to `certificates`, \
         or set allow_expired_certificates = true",
        expiry = .1.not_after()
    )]
    Expired(SmolStr, Certificate),
}

impl Partner {
    /// The newest valid RSA certificate that has started; an expired one only if the profile allows.
    pub fn encryption_certificate(&self, now: Timestamp) -> Result<&Certificate, NoCertificate> {
        let usable = self.certificates.iter().filter(|entry| entry.certificate.can_encrypt());
        let candidates = usable.map(|entry| (&entry.certificate, &entry.certificate, entry.from));
        match in_force(candidates, now) {
            None => Err(NoCertificate::Missing(self.name.clone())),
            Some(found) if found.is_valid_at(now) || self.allow_expired_certificates => Ok(found),
            Some(found) => Err(NoCertificate::Expired(self.name.clone(), found.clone())),
        }
    }

    /// Every certificate, started or not. Expiry is for the caller to judge.
    pub fn verification_certificates(&self) -> impl Iterator<Item = &Certificate> + Clone {
        self.certificates.iter().map(|entry| &entry.certificate)
    }

    /// Whether an asynchronous receipt may go there: HTTP(S), to the host of `url` or one of
    /// `receipt_hosts`.
    pub fn allows_receipt_url(&self, url: &Url) -> bool {
        let (Some(host), "http" | "https") = (url.host(), url.scheme()) else { return false };
        let is_listed = |allowed: &ReceiptHost| {
            allowed.host == host
                && allowed.port.is_none_or(|port| url.port_or_known_default() == Some(port))
        };
        self.url.as_ref().and_then(Url::host).is_some_and(|own| own == host)
            || self.receipt_hosts.iter().any(is_listed)
    }
}

/// Of those that have started: the valid one that started last, else the one that expired last.
fn in_force<'a, T>(
    candidates: impl Iterator<Item = (T, &'a Certificate, Option<Timestamp>)>,
    now: Timestamp,
) -> Option<T> {
    let ranked = candidates.filter_map(|(item, certificate, from)| {
        let start = from.unwrap_or(Timestamp::MIN).max(certificate.not_before());
        let valid = certificate.is_valid_at(now);
        let rank = (valid, if valid { start } else { certificate.not_after() });
        (start <= now).then_some((rank, item))
    });
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, item)| item)
}
