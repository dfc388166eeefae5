//! One mail through the configured server.

use anyhow::{Context, anyhow, ensure};
use consign_config::Smtp;
use lettre::Message;
use lettre::address::Envelope;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::response::Category;

use crate::notice::one_line;
use crate::smtp::transfer;
use crate::wording::NoticeBody;

/// Returns the addresses that the server refused while it took others, each with its reason.
pub(crate) fn send(
    smtp: &Smtp,
    addresses: &[String],
    report: &NoticeBody,
) -> anyhow::Result<Vec<String>> {
    let message = compose(smtp, addresses, report)?;
    match transfer(smtp, message.envelope(), &message.formatted()) {
        Ok(()) => Ok(Vec::new()),
        Err(error) if is_about_a_mailbox(&error) && addresses.len() > 1 => {
            send_to_each(smtp, &message)
        }
        Err(error) => Err(anyhow!(one_line(&error.to_string()))),
    }
}

/// 550 to 559. A refused login is not among them, and to repeat that could lock the account.
fn is_about_a_mailbox(error: &anyhow::Error) -> bool {
    error.downcast_ref::<lettre::transport::smtp::Error>().is_some_and(|error| {
        error.is_permanent()
            && error.status().is_some_and(|code| code.category == Category::MailSystem)
    })
}

/// One closed mailbox must not keep the notice from the others.
fn send_to_each(smtp: &Smtp, message: &Message) -> anyhow::Result<Vec<String>> {
    let (envelope, mut refusals) = (message.envelope(), Vec::new());
    for address in envelope.to() {
        let alone = Envelope::new(envelope.from().cloned(), vec![address.clone()])?;
        if let Err(error) = transfer(smtp, &alone, &message.formatted()) {
            refusals.push(format!("{address}: {}", one_line(&error.to_string())));
        }
    }
    ensure!(refusals.len() < envelope.to().len(), refusals.join("; "));
    refusals.iter().for_each(|refusal| tracing::warn!("a notice did not reach {refusal}"));
    Ok(refusals)
}

fn compose(smtp: &Smtp, addresses: &[String], report: &NoticeBody) -> anyhow::Result<Message> {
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
