//! The certificates in force, and what each is for now.

use std::sync::Arc;

use consign_answers::{
    CertificateFacts, CertificateInfo, CertificateState, List, Party, Time, choices,
};
use consign_cms::Certificate;
use consign_config::{Config, Partner, Purpose, Station};
use jiff::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::Operations;
use crate::error::Error;

pub(crate) fn find_station<'a>(config: &'a Config, name: &str) -> Result<&'a Station, Error> {
    config.stations.get(name).map(Arc::as_ref).ok_or_else(|| {
        let names = choices(config.stations.keys());
        Error::not_found(format_args!("there is no station `{name}`; the choices are {names}"))
    })
}

pub(crate) fn certificate_facts(certificate: &Certificate) -> CertificateFacts {
    CertificateFacts {
        fingerprint: certificate.fingerprint_hex(),
        subject: certificate.subject().into(),
        issuer: certificate.issuer().into(),
        serial: certificate.serial().into(),
        not_before: Time(certificate.not_before().into()),
        not_after: Time(certificate.not_after().into()),
    }
}

/// Its state follows from its dates. The caller corrects that for the one in force.
fn certificate_info(
    (role, name): (Party, &str),
    file: &str,
    certificate: &Certificate,
    from: Option<Timestamp>,
) -> CertificateInfo {
    let now = consign_model::Time::now().timestamp();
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
        facts: certificate_facts(certificate),
        pem: String::from_utf8_lossy(&certificate.x509().to_pem().unwrap_or_default()).into(),
    }
}

/// In the order of its `keys`.
pub(crate) fn station_certificates(station: &Station) -> Vec<CertificateInfo> {
    let now = consign_model::Time::now().timestamp();
    let signing = station.signing_key(now);
    let encrypting = station.encryption_key(now);
    let describe = |key: &consign_config::StationKey| {
        let owner = (Party::Station, station.name.as_str());
        let mut info = certificate_info(owner, &key.file, key.identity.certificate(), key.from);
        if signing.is_some_and(|signing| std::ptr::eq(signing, &key.identity)) {
            info.state = CertificateState::Signing;
        } else if encrypting.is_some_and(|encrypting| std::ptr::eq(encrypting, &key.identity))
            && !signing.is_some_and(|signing| signing.certificate().allows_encryption())
            && info.state != CertificateState::Expired
        {
            info.state = CertificateState::Encrypting;
        } else if !key.signs && info.state != CertificateState::Expired {
            info.state = CertificateState::Standby;
        }
        info
    };
    station.keys.iter().map(describe).collect()
}

fn of_partner(partner: &Partner) -> Vec<CertificateInfo> {
    let now = consign_model::Time::now().timestamp();
    let encrypting = partner.encryption_certificate(now).ok();
    let signing = partner.certificate_for(Purpose::Signing, now).filter(|it| it.is_valid_at(now));
    let signing = signing.filter(|_| !encrypting.is_some_and(Certificate::allows_signing));
    let describe = |entry: &consign_config::PartnerCertificate| {
        let owner = (Party::Partner, partner.name.as_str());
        let mut info = certificate_info(owner, &entry.file, &entry.certificate, entry.from);
        if encrypting.is_some_and(|encrypting| std::ptr::eq(encrypting, &entry.certificate)) {
            info.state = CertificateState::Encrypting;
        } else if signing.is_some_and(|signing| std::ptr::eq(signing, &entry.certificate)) {
            info.state = CertificateState::Signing;
        }
        info
    };
    partner.certificates.iter().map(describe).collect()
}

pub(crate) fn configured_certificates(config: &Config) -> Vec<CertificateInfo> {
    CertificateFilter::default().select(config)
}

pub(crate) fn no_such_certificate() -> Error {
    Error::not_found("no station or partner has a certificate with that fingerprint")
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CertificateFilter {
    #[param(inline)]
    pub role: Option<Party>,
    pub name: Option<String>,
}

impl CertificateFilter {
    fn select(&self, config: &Config) -> Vec<CertificateInfo> {
        let is_wanted = |role, name: &str| {
            self.role.is_none_or(|it| it == role) && self.name.as_ref().is_none_or(|it| it == name)
        };
        let stations = config.stations.values().filter(|it| is_wanted(Party::Station, &it.name));
        let partners = config.partners.values().filter(|it| is_wanted(Party::Partner, &it.name));
        let ours = stations.flat_map(|station| station_certificates(station));
        ours.chain(partners.flat_map(|partner| of_partner(partner))).collect()
    }
}

/// The certificates of all stations, and of the scope's partners. Private keys are never shown.
pub async fn list_certificates(
    ops: &Arc<Operations>,
    wanted: CertificateFilter,
) -> Result<List<CertificateInfo>, Error> {
    let all = ops.blocking(move |ops| Ok(wanted.select(&ops.hub.config()))).await?;
    let is_in_scope =
        |it: &CertificateInfo| it.role == Party::Station || ops.scope.has_partner(&it.name);
    Ok(all.into_iter().filter(is_in_scope).collect())
}
