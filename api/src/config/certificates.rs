//! The certificates in force, and what each is for now.

use axum::Json;
use axum::extract::State;
use consign_cms::Certificate;
use consign_config::{Config, Partner, Station};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::{Arguments, List};
use crate::problem::Problem;
use crate::values::Time;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Party {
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
#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CertificateState {
    /// We sign with this key.
    Signing,
    /// We encrypt to this certificate.
    Encrypting,
    /// It takes over at `from`.
    Scheduled,
    /// A key that does not sign until a person switches to it.
    Standby,
    /// Another has taken over.
    Superseded,
    Expired,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct CertificateFacts {
    /// SHA-256, in hexadecimal.
    pub fingerprint: String,
    subject: String,
    issuer: String,
    serial: String,
    not_before: Time,
    pub not_after: Time,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct CertificateInfo {
    pub role: Party,
    /// That of the station or partner.
    pub name: String,
    /// As the configuration names it.
    file: String,
    pub state: CertificateState,
    /// When it takes over, or did.
    pub from: Time,
    #[serde(flatten)]
    pub facts: CertificateFacts,
    pub pem: String,
}

impl From<&Certificate> for CertificateFacts {
    fn from(certificate: &Certificate) -> CertificateFacts {
        CertificateFacts {
            fingerprint: certificate.fingerprint_hex(),
            subject: certificate.subject().into(),
            issuer: certificate.issuer().into(),
            serial: certificate.serial().into(),
            not_before: Time(certificate.not_before().into()),
            not_after: Time(certificate.not_after().into()),
        }
    }
}

impl CertificateInfo {
    /// With the state that it has unless it is the one in force.
    fn new(
        (role, name): (Party, &str),
        file: &str,
        certificate: &Certificate,
        from: Option<Timestamp>,
    ) -> CertificateInfo {
        let now = consign_runtime::now().timestamp();
        let start = from.unwrap_or(Timestamp::MIN).max(certificate.not_before());
        let state = match start > now {
            _ if certificate.not_after() < now => CertificateState::Expired,
            true => CertificateState::Scheduled,
            false => CertificateState::Superseded,
        };
        CertificateInfo {
            role,
            name: name.into(),
            file: file.into(),
            state,
            from: Time(start.into()),
            facts: certificate.into(),
            pem: String::from_utf8_lossy(&certificate.x509().to_pem().unwrap_or_default()).into(),
        }
    }
}

/// In the order of its `keys`.
pub(crate) fn of_station(station: &Station) -> Vec<CertificateInfo> {
    let signing = station.signing_key(consign_runtime::now().timestamp());
    let describe = |key: &consign_config::StationKey| {
        let owner = (Party::Station, station.name.as_str());
        let mut info = CertificateInfo::new(owner, &key.file, key.identity.certificate(), key.from);
        if signing.is_some_and(|signing| std::ptr::eq(signing, &key.identity)) {
            info.state = CertificateState::Signing;
        } else if !key.signs && info.state != CertificateState::Expired {
            info.state = CertificateState::Standby;
        }
        info
    };
    station.keys.iter().map(describe).collect()
}

fn of_partner(partner: &Partner) -> Vec<CertificateInfo> {
    let encrypting = partner.encryption_certificate(consign_runtime::now().timestamp()).ok();
    let describe = |entry: &consign_config::PartnerCertificate| {
        let owner = (Party::Partner, partner.name.as_str());
        let mut info = CertificateInfo::new(owner, &entry.file, &entry.certificate, entry.from);
        if encrypting.is_some_and(|encrypting| std::ptr::eq(encrypting, &entry.certificate)) {
            info.state = CertificateState::Encrypting;
        }
        info
    };
    partner.certificates.iter().map(describe).collect()
}

pub(crate) fn configured(config: &Config) -> Vec<CertificateInfo> {
    OfParty::default().select(config)
}

pub(crate) fn no_such_certificate() -> Problem {
    Problem::not_found("no station or partner has a certificate with that fingerprint")
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfParty {
    #[param(inline)]
    role: Option<Party>,
    name: Option<String>,
}

impl OfParty {
    fn select(&self, config: &Config) -> Vec<CertificateInfo> {
        let is_wanted = |role, name: &str| {
            self.role.is_none_or(|it| it == role) && self.name.as_ref().is_none_or(|it| it == name)
        };
        let stations = config.stations.values().filter(|it| is_wanted(Party::Station, &it.name));
        let partners = config.partners.values().filter(|it| is_wanted(Party::Partner, &it.name));
        let ours = stations.flat_map(|station| of_station(station));
        ours.chain(partners.flat_map(|partner| of_partner(partner))).collect()
    }
}

/// The certificates of stations and partners. Private keys are never shown.
#[utoipa::path(get, path = "/certificates", params(OfParty),
    responses((status = 200, description = "The certificates", body = List<CertificateInfo>)))]
pub(crate) async fn list_certificates(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<List<CertificateInfo>>, Problem> {
    let wanted: OfParty = arguments.finish()?;
    app.blocking(move |app| Ok(Json(wanted.select(&app.hub.config()).into_iter().collect()))).await
}
