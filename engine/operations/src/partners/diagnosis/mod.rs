//! Diagnosing a partner: all that can be checked without sending a document.
//!
//! Of the server's answer only the status is read, so nothing that it echoes can leak a secret.

mod answer;
mod certificates;
mod connection;

use std::sync::Arc;
use std::thread;

use consign_answers::{
    Diagnosis, DiagnosisCheck, DiagnosisResult, DiagnosisStep, ServerCertificate, choices,
};
use consign_cms::Certificate;
use consign_config::{Config, Partner, Station};
use consign_connector_as2::TEST_TIMEOUT;
use consign_connector_http::{PartnerDiagnostic, try_partner};
use consign_hub::HubError;
use consign_net::client::Fault;
use futures_lite::FutureExt;
use openssl::x509::X509;
use tokio::sync::{Semaphore, oneshot};
use url::Url;

use crate::Operations;
use crate::config::certificates::certificate_facts;
use crate::error::Error;

/// Each takes a thread until its time-outs end.
const DIAGNOSES_MAX: usize = 16;
const CERTIFICATES_SHOWN_MAX: usize = 10;

static DIAGNOSES: Semaphore = Semaphore::const_new(DIAGNOSES_MAX);

/// The result of one step, and the words for it.
type Finding = (DiagnosisResult, String);

/// Checks the way to a partner's server, the login and both sides' certificates. Without `from`,
/// it checks the keys of every station.
pub async fn diagnose_partner(
    ops: &Arc<Operations>,
    name: String,
    from: Option<String>,
) -> Result<Diagnosis, Error> {
    let config = ops.hub.config();
    let partner = ops.scope.find_partner(&config, &name)?;
    let stations = stations(&config, from.as_deref())?;
    let now = consign_model::Time::now().timestamp();
    let mut findings = connection::without_url();
    let mut shown = Vec::new();
    let mut is_refused = false;
    if let Some(url) = &partner.url {
        let diagnostic = try_server(ops, partner.clone(), url.clone()).await?;
        findings = connection::judge(partner, url, &diagnostic, now);
        shown = diagnostic.with_login.progress.certificates;
        is_refused = matches!(
            diagnostic.with_login.answer,
            Err(Fault::Untrusted(_) | Fault::WrongHost(_) | Fault::Expired)
        );
    }
    let is_pinned = shown.first().is_some_and(|own| partner.tls.ca.contains(own));
    findings.extend(certificates::judge(partner, &stations, now));
    let check = |(step, (result, detail)): (DiagnosisStep, Finding)| DiagnosisCheck {
        step,
        result,
        detail,
    };
    let checks: Vec<_> = findings.into_iter().map(check).collect();
    Ok(Diagnosis {
        partner: name,
        server: partner.url.as_ref().map(|url| url.origin().ascii_serialization()),
        node: ops.hub.cluster().map(|cluster| cluster.node().to_string()),
        has_failed: checks.iter().any(|check| check.result == DiagnosisResult::Failed),
        checks,
        is_pinned,
        pin_may_help: is_refused && !is_pinned,
        server_certificates: shown.iter().take(CERTIFICATES_SHOWN_MAX).map_while(show).collect(),
    })
}

fn stations<'a>(config: &'a Config, from: Option<&str>) -> Result<Vec<&'a Station>, Error> {
    let all = config.stations.values().map(Arc::as_ref);
    let chosen: Vec<_> = all.filter(|it| from.is_none_or(|from| it.name == from)).collect();
    if from.is_some() && chosen.is_empty() {
        let names = choices(config.stations.keys());
        return Err(Error::in_field(
            "from",
            format_args!("must name a station; the choices are {names}"),
        ));
    }
    Ok(chosen)
}

async fn try_server(
    ops: &Operations,
    partner: Arc<Partner>,
    url: Url,
) -> Result<PartnerDiagnostic, Error> {
    let permit = DIAGNOSES.try_acquire().map_err(|_| {
        Error::unavailable(format_args!(
            "{DIAGNOSES_MAX} diagnoses are waiting for their servers; try again in a minute"
        ))
    })?;
    let (done, result) = oneshot::channel();
    thread::Builder::new().name("diagnosis".into()).spawn(move || {
        let diagnostic = try_partner(&partner, &url, TEST_TIMEOUT);
        drop(permit);
        // Whoever asked may have left.
        let _ = done.send(diagnostic);
    })?;
    let stopped = async {
        ops.stopped().await;
        Err(HubError::Stopping.into())
    };
    async { Ok(result.await.map_err(Error::internal)??) }.or(stopped).await
}

fn show(x509: &X509) -> Option<ServerCertificate> {
    let facts = certificate_facts(&Certificate::from_x509(x509.clone()).ok()?);
    Some(ServerCertificate { facts, pem: String::from_utf8(x509.to_pem().ok()?).ok()? })
}
