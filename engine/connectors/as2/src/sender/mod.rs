//! The AS2 sender. A request is packed once, stored, and from then on repeated byte for byte.

mod content_type;
mod pack;
mod profile;
mod reply;
pub(crate) mod settings;

use std::rc::Rc;
use std::time::Duration;

use crate::sender::settings::As2Sender;
use consign_as2::RECEIPT_BYTES_MAX;
use consign_config::Partner;
use consign_connector::{Attempt, AttemptError, AttemptReport, Shard, TargetConnector};
use consign_connector_http::{Destination, HttpClient, OutgoingRequest, body_of};
use consign_hub::sender_parties;
use consign_model::{Content, Fault, SmolStr};
use consign_net::Method;
use consign_reactor::cpu::{self, Work};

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

pub struct As2SenderTarget {
    settings: As2Sender,
    client: Rc<HttpClient>,
}

impl TargetConnector for As2SenderTarget {
    const TYPE: &'static str = "as2-sender";
    type Settings = As2Sender;

    fn open(shard: &Rc<Shard>, _name: &SmolStr, settings: &As2Sender) -> Self {
        Self { settings: settings.clone(), client: HttpClient::of(shard) }
    }

    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError> {
        send(attempt, &self.settings, &self.client).await
    }
}

async fn send(
    attempt: &Attempt,
    settings: &As2Sender,
    client: &HttpClient,
) -> Result<AttemptReport, AttemptError> {
    let (station, name) = sender_parties(settings.overrides(), &attempt.facts);
    let incomplete =
        |code, text: String| AttemptError::permanent(Fault::incomplete(code, text).about(name));
    let partner = attempt.config.partners.get(name).ok_or_else(|| {
        let remedy = "add it under [partners], or set the target's `partner`";
        incomplete("partner_unknown", format!("{name} is not a partner; {remedy}"))
    })?;
    if let Some(routed_to) = attempt.delivery.partner().filter(|&routed_to| routed_to != name) {
        let text = format!(
            "the delivery is for {routed_to}, and the target's `partner` is now {name}; redeliver \
             it to send it to {name}, or change the target back first"
        );
        return Err(AttemptError::permanent(Fault::new("partner_changed", text).about(routed_to)));
    }
    let url = partner.url.as_ref().ok_or_else(|| {
        incomplete(
            "partner_without_url",
            format!("partner {name} has no `url` to send to; set one"),
        )
    })?;
    let outgoing = match attempt.delivery.request_to_repeat() {
        Some(stored) => Outgoing::read(attempt, stored).await?,
        None => pack::pack_and_store(attempt, station, partner).await?,
    };
    let request = OutgoingRequest {
        method: Method::POST,
        headers: outgoing.headers(partner),
        length: outgoing.body.len(),
        body: &|| body_of(attempt, std::slice::from_ref(&outgoing.body)),
        response_size_max: RECEIPT_BYTES_MAX + 1,
    };
    let mut destination = Destination::to_partner(partner, url);
    if attempt.delivery.is_test {
        destination = destination.within(TEST_TIMEOUT);
    }
    let response = client.send(attempt, destination, request).await?;
    cpu::compute(Work::Accepted, || {
        reply::judge(&outgoing, partner, &destination.shown(), &response)
    })
    .await
}

impl Outgoing {
    async fn read(
        attempt: &Attempt,
        stored: &consign_model::Request,
    ) -> Result<Self, AttemptError> {
        Ok(Self {
            message_id: stored.message_id.clone(),
            header_lines: attempt.read_whole(vec![stored.headers.clone()]).await?,
            body: stored.body.clone(),
            mics: attempt.read_whole(vec![stored.mics.clone()]).await?,
            unanswered: stored.unanswered,
        })
    }

    /// The login and the partner's `headers` are not stored, so a retry has those of now.
    fn headers(&self, partner: &Partner) -> consign_net::Headers {
        let mut headers = consign_net::Headers::from_lines(&self.header_lines);
        for (name, value) in partner.extra_headers() {
            headers.add(name, value.expose());
        }
        headers
    }
}
