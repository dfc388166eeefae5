//! One conversation with the mail server, with a deadline for each step.
//!
//! It uses lettre's asynchronous client, since the blocking one has no time-out for the TLS
//! handshake, and lets a server that drips its answer go on for ever.

use std::time::Duration;

use anyhow::{Context, anyhow};
use consign_config::{Smtp, SmtpSecurity, is_loopback};
use lettre::address::Envelope;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{
    AsyncSmtpConnection, Certificate, CertificateStore, TlsParameters,
};
use lettre::transport::smtp::extension::ClientId;
use openssl::asn1::Asn1Time;
use openssl::x509::X509;
use tokio::time::timeout;

const STEP_MAX: Duration = Duration::from_secs(30);
/// Servers check a mail before they take it, and one that is given up too soon comes twice.
const TRANSFER_MAX: Duration = Duration::from_secs(60);
const QUIT_MAX: Duration = Duration::from_secs(2);

/// What the server refused is a [`lettre::transport::smtp::Error`].
pub(crate) fn transfer(smtp: &Smtp, envelope: &Envelope, mail: &[u8]) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(converse(smtp, envelope, mail));
    // Dropping it would wait for a name lookup that has not ended.
    runtime.shutdown_background();
    result
}

async fn within<T>(
    limit: Duration,
    awaited: &str,
    step: impl Future<Output = Result<T, Error>>,
) -> anyhow::Result<T> {
    let late = |_| anyhow!("timed out after {} s without {awaited}", limit.as_secs());
    Ok(timeout(limit, step).await.map_err(late)??)
}

async fn connect(smtp: &Smtp, trusts_any: bool) -> anyhow::Result<AsyncSmtpConnection> {
    let (server, name) = ((smtp.host.as_str(), smtp.port), ClientId::default());
    let parameters = || tls_parameters(smtp, trusts_any);
    let tls = (smtp.security == SmtpSecurity::Tls).then(parameters).transpose()?;
    let connect = AsyncSmtpConnection::connect_tokio1(server, Some(STEP_MAX / 2), &name, tls, None);
    let mut connection = within(STEP_MAX, "a greeting", connect).await?;
    let upgrades = match smtp.security {
        SmtpSecurity::StartTlsRequired => true,
        SmtpSecurity::StartTlsOpportunistic => connection.can_starttls(),
        SmtpSecurity::Tls | SmtpSecurity::Off => false,
    };
    if upgrades {
        let upgrade = connection.starttls(parameters()?, &name);
        within(STEP_MAX, "a TLS handshake", upgrade).await?;
    }
    Ok(connection)
}

/// A server that shows exactly a certificate in `ca` is trusted, whatever its name or issuer.
///
/// lettre lets nobody else judge during the handshake. So after a failure we connect again without
/// its checks, and look at the certificate before we say more than EHLO.
async fn connect_to_trusted(smtp: &Smtp) -> anyhow::Result<AsyncSmtpConnection> {
    // A local server usually has a self-signed certificate, and nobody can come between it and us.
    let is_local = smtp.ca.is_empty() && is_loopback(&smtp.host);
    match connect(smtp, is_local).await {
        Err(error) if !smtp.ca.is_empty() && error.is::<Error>() => {
            let unchecked = connect(smtp, true).await.ok();
            unchecked.filter(|connection| shows_pinned(connection, &smtp.ca)).ok_or(error)
        }
        result => result,
    }
}

fn shows_pinned(connection: &AsyncSmtpConnection, pinned: &[X509]) -> bool {
    let shown = connection.peer_certificate().ok().and_then(|der| X509::from_der(&der).ok());
    let (Some(shown), Ok(now)) = (shown, Asn1Time::days_from_now(0)) else { return false };
    pinned.contains(&shown) && shown.not_before() <= now && shown.not_after() >= now
}

async fn converse(smtp: &Smtp, envelope: &Envelope, mail: &[u8]) -> anyhow::Result<()> {
    let mut connection = connect_to_trusted(smtp).await?;
    if let Some(auth) = &smtp.auth {
        let credentials = Credentials::new(auth.username.clone(), auth.password.expose().into());
        let login = connection.auth(DEFAULT_MECHANISMS, &credentials);
        within(STEP_MAX, "an answer to the login", login).await?;
    }
    within(TRANSFER_MAX, "an answer to the mail", connection.send(envelope, mail)).await?;
    // The server has the mail, whatever it does now.
    let _ = timeout(QUIT_MAX, connection.quit()).await;
    Ok(())
}

fn tls_parameters(smtp: &Smtp, trusts_any: bool) -> anyhow::Result<TlsParameters> {
    let mut builder = TlsParameters::builder(smtp.host.clone())
        .dangerous_accept_invalid_certs(trusts_any)
        .dangerous_accept_invalid_hostnames(trusts_any);
    for authority in &smtp.ca {
        let authority = Certificate::from_der(authority.to_der()?)?;
        builder = builder.certificate_store(CertificateStore::None).add_root_certificate(authority);
    }
    builder.build().context("cannot set up TLS")
}
