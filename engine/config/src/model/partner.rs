//! `[partners.*]`: those we exchange AS2 messages with.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use consign_cms::{Certificate, Cipher, Digest, GcmWrapping, KeyTransport, SignatureScheme};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;
use ssh_key::public::KeyData;
use url::Url;

use super::algorithms;
use super::certificate_choice::{self, Purpose};
use super::certificates::{ClientCertificates, PartnerCertificate, PartnerCertificates};
use super::edi_ids::{EdiId, QualifiedId};
use super::expect_ack::{ExpectAck, ExpectAckTable};
use super::partner_headers::{self, PartnerHeaders};
use super::partner_queue::{PartnerRetry, PartnerRetryTable};
use super::receipt_hosts::{HostAndPort, ReceiptHost};
use super::resend::{self, Resend, ResendTable};
use super::ssh_keys::SshKeyFiles;
use super::station::As2Id;
use super::tags::Tag;
use super::target::{Rate, RatePerPeriod};
use crate::formats::{self, List};
use crate::read::Setting;
use crate::values::{
    BasicAuth, ClientTls, Endpoint, ExtraHeaders, Field, Networks, Secret, Template,
    WrittenDuration,
};
use crate::{define_formats, partner_defaults};

/// Someone you exchange AS2 messages with.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Partner {
    #[serde(skip)]
    pub name: SmolStr,
    /// Exactly as they write it; letter case counts.
    #[serde(with = "As2Id")]
    #[schemars(title = "AS2 ID", example = &"THEIR-AS2-ID", extend("x-group" = "Identity"))]
    pub as2_id: SmolStr,
    /// Needed only to send to them.
    #[serde(default, with = "formats::HttpUrl")]
    #[schemars(title = "URL", example = &"https://as2.example.com/as2")]
    pub url: Option<Url>,
    /// All verify. Of those for encryption, the valid one that started last encrypts.
    #[serde(default, with = "PartnerCertificates")]
    pub certificates: Vec<PartnerCertificate>,
    /// Their receiver IDs in EDI envelopes, each with or without its qualifier.
    #[serde(default, with = "List::<QualifiedId>")]
    #[schemars(title = "EDI IDs", example = &["ACME", "01:123456789"])]
    pub edi_ids: Vec<EdiId>,
    /// A route can ask for all partners with a tag.
    #[serde(default, with = "List::<Tag>")]
    #[schemars(example = &["retail"])]
    pub tags: Vec<SmolStr>,

    #[serde(with = "algorithms::Signing")]
    #[schemars(title = "Signature")]
    #[schemars(extend("default" = Digest::default().name(), "x-group" = "What we send"))]
    pub sign: Option<Digest>,
    #[serde(with = "algorithms::Encryption")]
    #[schemars(title = "Encryption", extend("default" = Cipher::default().name()))]
    pub encrypt: Option<Cipher>,
    #[schemars(title = "Compression", extend("default" = "none"))]
    pub compress: Compress,
    #[schemars(extend("default" = "sync"))]
    pub receipt: Receipt,
    /// For asynchronous receipts.
    #[serde(with = "formats::QuotedDuration")]
    #[schemars(title = "Receipt time-out", extend("default" = "24h"))]
    pub receipt_timeout: WrittenDuration,
    /// Ask for one, and accept no other.
    #[schemars(extend("default" = true))]
    pub signed_receipt: bool,
    /// Send again when an asynchronous receipt is overdue. Only for a partner that detects repeats.
    #[serde(default, with = "ResendTable")]
    #[schemars(extend("x-label-prefix" = "Resend"))]
    pub resend: Option<Resend>,
    /// Raise an alert when their 997, 999 or CONTRL is overdue, or rejects a document.
    #[serde(default, with = "ExpectAckTable")]
    #[schemars(extend("x-label-prefix" = "Acknowledge"))]
    pub expect_ack: Option<ExpectAck>,

    /// Refuse unsigned messages.
    #[schemars(title = "Require a signature")]
    #[schemars(extend("default" = true, "x-group" = "What they send"))]
    pub require_signature: bool,
    /// Refuse unencrypted messages.
    #[schemars(extend("default" = true))]
    pub require_encryption: bool,
    /// Where their asynchronous receipts may go, besides the URL's host.
    #[serde(default, with = "List::<HostAndPort>")]
    pub receipt_hosts: Vec<ReceiptHost>,

    /// In place of the sender's.
    #[serde(default, with = "formats::Count")]
    #[schemars(title = "Deliveries at once")]
    #[schemars(extend("x-group" = "Queue and retries", "x-advanced" = true))]
    pub concurrency: Option<u32>,
    /// A number per second, or per period, in place of the sender's.
    #[serde(default, with = "RatePerPeriod")]
    #[schemars(example = &"600/m")]
    pub rate: Option<Rate>,
    /// Each key that is set here takes the place of the sender's.
    #[serde(default, with = "PartnerRetryTable")]
    pub retry: PartnerRetry,

    /// An EC key always signs with ECDSA.
    #[serde(with = "algorithms::Scheme")]
    #[schemars(extend("default" = SignatureScheme::default().name()))]
    #[schemars(extend("x-group" = "Compatibility", "x-advanced" = true))]
    pub signature_scheme: SignatureScheme,
    /// The certificate file of the station key that signs for this partner, in place of the usual one.
    #[serde(default, with = "formats::Path")]
    pub sign_with: Option<PathBuf>,
    /// rfc5751 writes sha-256, and rfc3851 writes sha256.
    #[schemars(extend("default" = "rfc5751"))]
    pub digest_names: DigestNames,
    /// For the MIC of their signed messages: the signature's digest, or the one that they request.
    #[schemars(title = "MIC digest", extend("default" = "signature"))]
    pub mic_digest: MicDigest,
    #[serde(with = "algorithms::Transport")]
    #[schemars(extend("default" = KeyTransport::default().name()))]
    pub key_transport: KeyTransport,
    /// phase2 uses enveloped.
    #[serde(with = "algorithms::Wrapping")]
    #[schemars(title = "GCM wrapping", extend("default" = GcmWrapping::default().name()))]
    pub gcm_wrapping: GcmWrapping,
    /// Use base64 for peers that alter line ends.
    #[schemars(extend("default" = "binary"))]
    pub transfer_encoding: TransferEncoding,
    /// May hold {file_name}, {id}, {from} and {to}.
    #[serde(default, with = "Subject")]
    pub subject: Option<Template>,
    /// For messages that have none. Without it, X12, EDIFACT and XML are recognised.
    #[serde(default, with = "formats::ContentType")]
    pub content_type: Option<SmolStr>,
    /// Allow theirs, a pinned one of their server, and the station key that they encrypt to.
    #[serde(default)]
    #[schemars(title = "Expired certificates")]
    pub allow_expired_certificates: bool,
    /// Accept RC2 and MD5.
    #[serde(default)]
    #[schemars(title = "Weak algorithms")]
    pub allow_weak_algorithms: bool,

    /// The login that we send.
    #[serde(default, with = "formats::Login")]
    #[schemars(extend("x-label-prefix" = "Our"))]
    #[schemars(extend("x-group" = "Connection and logins", "x-advanced" = true))]
    pub auth: Option<BasicAuth>,
    /// Further HTTP headers for our messages and asynchronous receipts.
    #[serde(default, with = "PartnerHeaders")]
    pub headers: ExtraHeaders,
    /// The login that their requests must carry. It also lets them into an SFTP server.
    #[serde(default, with = "formats::Login")]
    #[schemars(extend("x-label-prefix" = "Their"))]
    pub require_auth: Option<BasicAuth>,
    /// The only addresses and networks from which they may send or log in.
    #[serde(default, with = "formats::NetworkList")]
    #[schemars(title = "Their addresses", example = &["192.0.2.0/24"])]
    pub allow_from: Option<Networks>,
    /// Their requests must then come over TLS with one of these.
    #[serde(default, with = "ClientCertificates")]
    #[schemars(title = "Their TLS client certificate files")]
    pub client_certificates: Vec<Certificate>,
    /// The public keys with which they log in to an SFTP server.
    #[serde(default, with = "SshKeyFiles")]
    #[schemars(title = "Their SSH key files", extend("x-input" = "ssh-public-keys"))]
    pub ssh_keys: Vec<KeyData>,
    /// How long their server may take to answer, once it has the request.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Time-out", extend("default" = "5m"))]
    pub timeout: Duration,
    /// How long connecting may take.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Connect time-out", extend("default" = "10s"))]
    pub connect_timeout: Duration,
    /// In place of the one in Settings; or none.
    // Once read, this is the proxy to use, wherever it was set.
    #[serde(default, with = "formats::Proxy")]
    pub proxy: Option<Endpoint>,
    /// The authorities to trust, and our own certificate if the server asks for one.
    #[serde(default, with = "formats::TlsClient")]
    pub tls: ClientTls,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Compress {
    None,
    BeforeSigning,
    AfterSigning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TransferEncoding {
    Binary,
    Base64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Receipt {
    Sync,
    Async,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DigestNames {
    Rfc5751,
    Rfc3851,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MicDigest {
    Signature,
    Requested,
}

define_formats! {
    Subject: Template = |it| formats::template(it, Field::SUBJECT), written as formats::Text {};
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
    pub fn allows_address(&self, address: IpAddr) -> bool {
        self.allow_from.as_ref().is_none_or(|networks| networks.contains(address))
    }

    pub(crate) fn read(name: &str, table: &Setting) -> Option<Self> {
        partner_defaults::check_declined(table);
        let mut partner = Self { name: name.into(), ..table.read()? };
        formats::credentials_from_url(table, &mut partner.auth);
        formats::inherit_proxy(table, &mut partner.proxy);
        partner_headers::check(&partner, table);
        resend::check(&partner, table);
        partner.warn_of_certificates(&table.at("certificates"));
        Some(partner)
    }

    fn warn_of_certificates(&self, setting: &Setting) {
        let all: Vec<_> = self.certificates.iter().map(PartnerCertificate::candidate).collect();
        certificate_choice::warn_of_unfit(&all, setting);
        if self.uses_only_sftp() {
            return;
        }
        if self.require_signature || (self.signed_receipt && self.receipt != Receipt::None) {
            certificate_choice::warn_if_none_is_for(Purpose::Signing, &all, setting);
        }
        if self.encrypt.is_some() {
            let remedy = "give the one to encrypt to a `from` that is later than the other's start";
            certificate_choice::warn_if_none_is_for(Purpose::Encryption, &all, setting);
            certificate_choice::warn_of_pairs(Purpose::Encryption, &all, setting, remedy);
        }
    }

    /// Its AS2 settings are then left at their defaults, and are no cause for a warning.
    pub(crate) fn uses_only_sftp(&self) -> bool {
        !self.ssh_keys.is_empty() && self.url.is_none() && self.certificates.is_empty()
    }

    /// The certificate that key usage and dates choose for `purpose`. It may have expired.
    pub fn certificate_for(&self, purpose: Purpose, now: Timestamp) -> Option<&Certificate> {
        let candidates = self.certificates.iter().map(|it| (&it.certificate, it.candidate()));
        certificate_choice::in_force(candidates, purpose, now)
    }

    /// The headers that each of our requests to their server carries: `headers`, and the login.
    pub fn extra_headers(&self) -> impl Iterator<Item = (&str, Secret)> {
        let login = self.auth.as_ref().map(|auth| ("Authorization", auth.header_value()));
        self.headers.iter().map(|(name, value)| (name, Secret::new(value))).chain(login)
    }

    /// The certificate to encrypt to; an expired one only if the profile allows.
    pub fn encryption_certificate(&self, now: Timestamp) -> Result<&Certificate, NoCertificate> {
        match self.certificate_for(Purpose::Encryption, now) {
            None => Err(NoCertificate::Missing(self.name.clone())),
            Some(found) if found.is_valid_at(now) || self.allow_expired_certificates => Ok(found),
            Some(found) => Err(NoCertificate::Expired(self.name.clone(), found.clone())),
        }
    }

    /// Every certificate, started or not. Expiry is for the caller to judge.
    pub fn verification_certificates(&self) -> impl Iterator<Item = &Certificate> + Clone {
        self.certificates.iter().map(|entry| &entry.certificate)
    }
}
