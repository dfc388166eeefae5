//! The AS2 sender. A request is packed once, stored, and from then on repeated byte for byte.

mod pack;
mod profile;
mod reply;

use std::time::Duration;

use consign_as2::RECEIPT_BYTES_MAX;
use consign_config::{As2Sender, Partner};
use consign_log::Content;
use consign_net::Method;
use consign_runtime::{Job, Report, sender_parties};

pub use self::profile::delivery_of;
use crate::attempt::{self, Setback};
use crate::web::{self, Upload, Way, Web};

/// A person waits for a test, so it gets no longer than this to connect, and as long for an answer.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(12);

/// A stored request, with its small contents read in.
struct Outgoing {
    message_id: String,
    header_lines: Vec<u8>,
    body: Content,
    mics: Vec<u8>,
    /// An earlier attempt may have arrived.
    unanswered: bool,
}

pub async fn attempt(job: &Job, settings: &As2Sender, web: &Web) -> Result<Report, Setback> {
    let (station, partner) = sender_parties(settings, &job.facts);
    let partner = job.config.partners.get(partner).ok_or_else(|| {
        Setback::incomplete(format!(
            "{partner} is not a partner; add it under [partners], or set the target's `partner`"
        ))
    })?;
    let routed_to = &job.delivery.partner;
    if !routed_to.is_empty() && *routed_to != partner.name {
        return Err(Setback::lasting(format!(
            "the delivery is for {routed_to}, and the target's `partner` is now {0}; redeliver it \
             to send it to {0}, or change the target back first",
            partner.name
        )));
    }
    let url = partner.url.as_ref().ok_or_else(|| {
        Setback::incomplete(format!("partner {} has no `url` to send to; set one", partner.name))
    })?;
    let outgoing = match job.delivery.request_to_repeat() {
        Some(stored) => Outgoing::read(job, stored).await?,
        None => pack::pack_and_store(job, station, partner).await?,
    };
    let upload = Upload {
        method: Method::POST,
        headers: outgoing.headers(partner),
        length: outgoing.body.len(),
        body: &|| attempt::chunks(job, std::slice::from_ref(&outgoing.body)),
        response_size_max: RECEIPT_BYTES_MAX + 1,
    };
    let mut way = Way::to_partner(partner, url);
    if job.delivery.is_test {
        way = way.within(TEST_TIMEOUT);
    }
    let response = web.send(way, upload).await?;
    reply::judge(&outgoing, partner, &way.shown(), &response)
}

impl Outgoing {
    async fn read(job: &Job, stored: &consign_log::Request) -> Result<Self, Setback> {
        Ok(Self {
            message_id: stored.message_id.clone(),
            header_lines: attempt::read_whole(job, vec![stored.headers.clone()]).await?,
            body: stored.body.clone(),
            mics: attempt::read_whole(job, vec![stored.mics.clone()]).await?,
            unanswered: stored.unanswered,
        })
    }

    /// Credentials are not stored, so a retry has those of now.
    fn headers(&self, partner: &Partner) -> consign_net::Headers {
        let mut headers = web::headers_of(&self.header_lines);
        if let Some(auth) = &partner.auth {
            headers.add("Authorization", auth.header_value().expose());
        }
        headers
    }
}
