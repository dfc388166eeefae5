//! Certificates and station keys.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::{MessageId, Time};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Party {
    Station,
    Partner,
}

impl Party {
    pub fn name(self) -> &'static str {
        match self {
            Party::Station => "station",
            Party::Partner => "partner",
        }
    }
}

/// Whatever its state, a station's key decrypts and a partner's certificate verifies.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CertificateState {
    /// We sign with this key. A partner's certificate has this state if it is only for signing.
    Signing,
    /// We encrypt to this certificate. A station's key has this state if it is only for encryption.
    Encrypting,
    /// It takes over at `from`.
    Scheduled,
    /// A key that does not sign until a person switches to it.
    Standby,
    /// Another has taken over.
    Superseded,
    Expired,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CertificateFacts {
    /// SHA-256, in hexadecimal.
    pub fingerprint: String,
    pub subject: String,
    pub issuer: String,
    pub serial: String,
    pub not_before: Time,
    pub not_after: Time,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CertificateInfo {
    pub role: Party,
    /// That of the station or partner.
    pub name: String,
    /// As the configuration names it.
    pub file: String,
    pub state: CertificateState,
    /// When it takes over, or did.
    pub from: Time,
    #[serde(flatten)]
    pub facts: CertificateFacts,
    pub pem: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CertificateUse {
    pub partner: String,
    /// Of `they_encrypt`, `they_sign`, `they_sign_receipts`, `we_encrypt`, `we_sign` and
    /// `we_sign_receipts`.
    pub purposes: Vec<String>,
    /// The latest message that used it.
    pub message_id: MessageId,
    pub at: Time,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StationKeys {
    /// As they are now, in the order of the file.
    pub items: Vec<CertificateInfo>,
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StoredFile {
    /// What to name it by under `certificates` or `keys`.
    pub path: String,
    pub has_private_key: bool,
    /// Without those of their authorities.
    pub certificates: Vec<CertificateFacts>,
    /// Such as that a certificate has expired.
    pub warnings: Vec<String>,
}
