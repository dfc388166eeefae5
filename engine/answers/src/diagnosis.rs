//! What a diagnosis of a partner has found.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::certificates::CertificateFacts;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosisStep {
    /// Looking up the host, or the proxy.
    Name,
    /// TCP, and the proxy's tunnel.
    Connection,
    Tls,
    /// Their server's answer to a GET.
    Http,
    Login,
    /// The key that we sign with.
    OurSigning,
    /// The key that they should encrypt to.
    OurDecryption,
    /// Only listed if the profile has `tls.certificate`.
    OurTlsClient,
    /// The certificate that verifies their signatures.
    TheirSigning,
    /// The certificate that we encrypt to.
    TheirEncryption,
    /// Only listed if the profile has `client_certificates`.
    TheirTlsClient,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosisResult {
    Passed,
    /// It may work, but needs a look.
    Warning,
    /// Only a message can tell.
    Unproven,
    Failed,
    /// The partner's profile has no such step.
    NotUsed,
    /// An earlier step failed.
    NotReached,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DiagnosisCheck {
    pub step: DiagnosisStep,
    pub result: DiagnosisResult,
    /// What was seen, and what to change.
    pub detail: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ServerCertificate {
    #[serde(flatten)]
    pub facts: CertificateFacts,
    pub pem: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    pub partner: String,
    /// The scheme, host and port of its `url`.
    pub server: Option<String>,
    /// In a cluster, the node that has connected.
    pub node: Option<String>,
    /// Whether any check has.
    pub has_failed: bool,
    pub checks: Vec<DiagnosisCheck>,
    /// What their server showed, trusted or not. The first is its own, which can be pinned.
    pub server_certificates: Vec<ServerCertificate>,
    /// The first of them is in the partner's `tls.ca`.
    pub is_pinned: bool,
    /// It is refused for its issuer, its name or its end, and is not pinned.
    pub pin_may_help: bool,
}
