//! One mail through the configured server.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use consign_config::{Smtp, SmtpSecurity};
use lettre::address::Envelope;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::SmtpTransportBuilder;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, CertificateStore, Tls, TlsParameters};
use lettre::transport::smtp::response::Category;
use lettre::{Message, SmtpTransport, Transport};

use crate::notice::one_line;
use crate::report::Report;

const SILENCE_MAX: Duration = Duration::from_secs(30);

pub(crate) fn send(smtp: &Smtp, addresses: &[String], report: &Report) -> anyhow::Result<()> {
    let (message, transport) = (compose(smtp, addresses, report)?, transport(smtp)?.build());
    match transport.send(&message) {
        Ok(_) => Ok(()),
        Err(error) if is_about_a_mailbox(&error) && addresses.len() > 1 => {
            send_to_each(&transport, &message)
        }
        Err(error) => Err(anyhow!(one_line(&error.to_string()))),
    }
}

/// 550 to 559. A refused login is not among them, and to repeat that could lock the account.
fn is_about_a_mailbox(error: &lettre::transport::smtp::Error) -> bool {
    error.is_permanent() && error.status().is_some_and(|code| code.category == Category::MailSystem)
}

/// One closed mailbox must not keep the notice from the others.
fn send_to_each(transport: &SmtpTransport, message: &Message) -> anyhow::Result<()> {
    let (envelope, mut refusals) = (message.envelope(), Vec::new());
    for address in envelope.to() {
        let alone = Envelope::new(envelope.from().cloned(), vec![address.clone()])?;
        if let Err(error) = transport.send_raw(&alone, &message.formatted()) {
            refusals.push(format!("{address}: {}", one_line(&error.to_string())));
        }
    }
    ensure!(refusals.len() < envelope.to().len(), refusals.join("; "));
    refusals.iter().for_each(|refusal| tracing::warn!("a notice did not reach {refusal}"));
    Ok(())
}

fn compose(smtp: &Smtp, addresses: &[String], report: &Report) -> anyhow::Result<Message> {
    let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
    let mut builder = Message::builder()
        .from(mailbox(&smtp.from)?)
        .subject(&report.text)
        .message_id(None)
        .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
        .header(ContentType::TEXT_PLAIN);
    for address in addresses {
        builder = builder.to(mailbox(address)?);
    }
    Ok(builder.body(report.body())?)
}

/// People write names such as `Acme, Inc. <edi@example.com>` without the quotes that mail needs.
fn mailbox(text: &str) -> anyhow::Result<Mailbox> {
    let named = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    let (name, address) = named.unwrap_or(("", text));
    let name = Some(one_line(name.trim().trim_matches('"'))).filter(|name| !name.is_empty());
    let address = address.parse().with_context(|| format!("{text:?} is not an e-mail address"))?;
    Ok(Mailbox::new(name, address))
}

fn transport(smtp: &Smtp) -> anyhow::Result<SmtpTransportBuilder> {
    let tls = match smtp.security {
        SmtpSecurity::Tls => Tls::Wrapper(tls_parameters(smtp)?),
        SmtpSecurity::StartTlsRequired => Tls::Required(tls_parameters(smtp)?),
        SmtpSecurity::StartTlsOpportunistic => Tls::Opportunistic(tls_parameters(smtp)?),
        SmtpSecurity::Off => Tls::None,
    };
    let builder = SmtpTransport::builder_dangerous(&smtp.host).port(smtp.port);
    let builder = builder.tls(tls).timeout(Some(SILENCE_MAX));
    Ok(match &smtp.auth {
        Some(auth) => builder
            .credentials(Credentials::new(auth.username.clone(), auth.password.expose().into())),
        None => builder,
    })
}

fn tls_parameters(smtp: &Smtp) -> anyhow::Result<TlsParameters> {
    let mut builder = TlsParameters::builder(smtp.host.clone());
    for authority in &smtp.ca {
        let authority = Certificate::from_der(authority.to_der()?)?;
        builder = builder.certificate_store(CertificateStore::None).add_root_certificate(authority);
    }
    Ok(builder.build()?)
}
