//! One request from its headers to its answer: who sends it, whether they may, and what it is.

use std::sync::Arc;

use bytes::Bytes;
use consign_as2::{Answer, ContentCoding, Headers, RECEIPT_SNIFF_BYTES, Reason};
use consign_config::{DigestNames, Partner, Station};
use consign_model::{Content, Direction, Facts, SmolStr};
use consign_net::StatusCode;
use consign_net::server::{Peer, Request, Response};
use consign_reactor::cpu::{self, Work};

use super::client::Client;
use super::limited::LimitedBody;
use super::memory::MemoryShare;
use super::record::{IntakeRecord, Trust};
use super::refusal::{Blame, Refusal, Reply};
use super::{Receiver, restart, streaks};
use crate::receipt;
use consign_connector_http::{answer, mask};

pub(super) struct Exchange<'a> {
    pub record: IntakeRecord<'a>,
    pub memory: &'a MemoryShare,
    pub request: consign_as2::Request,
    pub coding: Option<ContentCoding>,
    /// Whose name is in `AS2-From`, whoever the sender is.
    pub named_partner: Option<SmolStr>,
    /// Set once the sender has shown the credentials that its profile asks for.
    pub parties: Option<Parties>,
    /// Whom an asynchronous receipt goes to, once its URL is known to be allowed.
    pub posts_receipt_to: Option<SmolStr>,
    /// Its cryptography has just had a turn, which also covers signing the receipt.
    pub has_had_turn: bool,
}

#[derive(Clone)]
pub(super) struct Parties {
    pub partner: Arc<Partner>,
    pub station: Arc<Station>,
}

pub(super) async fn serve(receiver: &Receiver, http: Request<'_>) -> Response {
    let (hub, lines) = (receiver.shard.hub(), http.head.header_lines());
    let mut facts =
        Facts::new(Direction::Inbound, &receiver.name, "", "", consign_model::Time::now());
    facts.headers = Some(Content::InMemory(mask::credentials(lines)));
    let headers = Headers::parse(lines);
    let client = Client::of(receiver, http.peer, &headers);
    let request = consign_as2::Request::new(headers);
    match &request {
        Ok(request) => describe(&mut facts, request),
        Err(_) => describe_malformed(&mut facts, &Headers::parse(lines)),
    }
    let id = hub.new_id(facts.repeat_key.as_deref());
    let record = IntakeRecord::new(receiver, id, facts, client);
    let memory = receiver.memory.enter(client.address, http.body.lag(), lines, http.body.length());
    let mut exchange = match request {
        Ok(request) => Exchange {
            record,
            memory: &memory,
            request,
            coding: None,
            named_partner: None,
            parties: None,
            posts_receipt_to: None,
            has_had_turn: false,
        },
        Err(error) => {
            let refusal = Refusal::open(StatusCode::BAD_REQUEST, error);
            Box::pin(record.refuse(&refusal, None)).await;
            return refusal.response();
        }
    };
    match exchange.take(http).await {
        Ok(response) => response,
        Err(refusal) => Box::pin(exchange.refuse(refusal)).await,
    }
}

fn describe_malformed(facts: &mut Facts, headers: &Headers) {
    let shown = |name| answer::excerpt(headers.get(name).unwrap_or_default().as_bytes()).into();
    (facts.from, facts.to) = (shown("AS2-From"), shown("AS2-To"));
    facts.mark_from_stranger();
}

fn describe(facts: &mut Facts, request: &consign_as2::Request) {
    (facts.from, facts.to) = (request.from.as_str().into(), request.to.as_str().into());
    facts.as2_message_id.clone_from(&request.message_id);
    facts.repeat_key = request.message_id.as_deref().map(|message_id| {
        let message_id = consign_as2::normalize_message_id(message_id);
        format!("as2\n{}\n{}\n{message_id}", request.from, request.to)
    });
}

impl Exchange<'_> {
    async fn take(&mut self, http: Request<'_>) -> Result<Response, Refusal> {
        let parties = self.identify()?;
        self.authenticate(&parties.partner, http.peer)?;
        self.parties = Some(parties.clone());
        if let Some(asked) = &mut self.request.receipt {
            asked.old_digest_names = parties.partner.digest_names == DigestNames::Rfc3851;
        }
        restart::refuse_a_piece(&self.request.headers)?;
        let mut body = LimitedBody::new(http.body, self.record.receiver.settings.max_size)?;
        self.coding = ContentCoding::of(&self.request.headers)?;
        self.memory.reserve(body.announced_length()).await?;
        if self.is_receipt(&mut body).await? {
            // A receipt is never answered with one, whatever it asks for.
            self.request.receipt = None;
            let lines = mask::credentials(http.head.header_lines());
            return Box::pin(self.take_receipt(&parties.partner, &lines, body)).await;
        }
        self.take_message(&parties, body).await
    }

    async fn is_receipt(&self, body: &mut LimitedBody<'_>) -> Result<bool, Refusal> {
        let headers = &self.request.headers;
        if !consign_as2::may_be_receipt(headers) {
            return Ok(false);
        }
        let start = body.peek(RECEIPT_SNIFF_BYTES).await?;
        Ok(match self.coding {
            Some(coding) => consign_as2::is_receipt(headers, &coding.decode_start(start)),
            None => consign_as2::is_receipt(headers, start),
        })
    }

    fn identify(&mut self) -> Result<Parties, Refusal> {
        let (config, facts) = (self.record.receiver.shard.hub().config(), &mut self.record.facts);
        let consign_as2::Request { from, to, .. } = &self.request;
        let (partner, station) = (config.partner_by_as2_id(from), config.station_by_as2_id(to));
        self.named_partner = partner.map(|it| it.name.clone());
        partner.inspect(|it| facts.from = it.name.clone());
        station.inspect(|it| facts.to = it.name.clone());
        let cause = match (partner.cloned(), station.cloned()) {
            (Some(partner), Some(station)) => {
                self.record.trust = Trust::Claimed;
                return Ok(Parties { partner, station });
            }
            (None, _) => {
                facts.mark_from_stranger();
                unknown("AS2-From", from, "partner", config.partners.values().map(|it| &it.as2_id))
            }
            (_, None) => {
                unknown("AS2-To", to, "station", config.stations.values().map(|it| &it.as2_id))
            }
        };
        let reply = "The names in AS2-From and AS2-To are not a partnership that is known here.";
        Err(Refusal::answer(StatusCode::FORBIDDEN, Reason::UnknownTradingPartner, reply, cause))
    }

    fn authenticate(&mut self, partner: &Partner, peer: &Peer) -> Result<(), Refusal> {
        // First, so that no password can be guessed from elsewhere.
        let address = self.record.client.address;
        if !partner.allows_address(address) {
            let cause = format!(
                "the request comes from {address}, which is not in `allow_from` of partner {}; add \
                 it there if it is theirs, or to `trusted_proxies` if it is your own proxy's",
                partner.name
            );
            let reply = "requests in this name are not taken from your address";
            return Err(Refusal::text(StatusCode::FORBIDDEN, reply, cause));
        }
        if let Some(auth) = &partner.require_auth {
            let given = self.request.headers.get("Authorization");
            if !given.is_some_and(|value| auth.accepts(value.as_bytes())) {
                let cause = format!(
                    "the request has {} credentials; partner {} must send the user name and \
                     password of its `require_auth` by basic authentication",
                    if given.is_some() { "wrong" } else { "no" },
                    partner.name
                );
                return Err(Refusal::text(
                    StatusCode::UNAUTHORIZED,
                    "credentials are needed",
                    cause,
                ));
            }
        }
        if let Err(problem) = check_certificate(partner, peer) {
            let cause = format!("{problem}; see `client_certificates` of partner {}", partner.name);
            return Err(Refusal::text(
                StatusCode::FORBIDDEN,
                "the agreed TLS client certificate is needed",
                cause,
            ));
        }
        if partner.require_auth.is_some() || !partner.client_certificates.is_empty() {
            self.record.trust = Trust::Proved;
        }
        Ok(())
    }

    /// Our receipt in its stored form, or `None` if none is asked for. It is signed only for a partner.
    pub async fn write_receipt(&mut self, answer: &Answer) -> Result<Option<Vec<u8>>, Refusal> {
        let Some(asked) = &self.request.receipt else { return Ok(None) };
        let now = consign_model::Time::now().timestamp();
        let signer = self.parties.as_ref().filter(|_| asked.signed).and_then(|parties| {
            let key = parties.station.signing_key_for(&parties.partner, now)?;
            Some((key, parties.partner.signature_scheme))
        });
        let message_id = format!("<{}.receipt@consign>", self.record.id);
        let build = || consign_as2::build_receipt(&self.request, answer, signer, &message_id, now);

        let built = match signer {
            Some(_) if std::mem::take(&mut self.has_had_turn) => cpu::compute_now(build),
            Some(_) => cpu::compute(Work::New, build).await,
            None => build(),
        };
        let cannot =
            |error| Refusal::later(Blame::Us, format!("cannot write the receipt: {error}"));
        let packed = built.map_err(cannot)?;
        self.record.set_receipt_signer(signer.map(|(key, _)| key.certificate().fingerprint_hex()));
        Ok(Some(receipt::join(&packed.headers.to_bytes(), &packed.body)))
    }

    async fn refuse(mut self, refusal: Refusal) -> Response {
        self.memory.keep();
        if let Some(partner) =
            self.named_partner.as_ref().filter(|_| refusal.blame == Blame::Sender)
        {
            streaks::note_refusal(self.record.receiver.shard.hub(), partner, &refusal.cause);
        }
        let receipt = match &refusal.reply {
            Reply::Answer(answer) => self.write_receipt(answer).await.ok().flatten(),
            Reply::Text(_) => None,
        };
        self.record.facts.receipt = receipt.clone().map(Content::InMemory);
        let owed_to = self.posts_receipt_to.filter(|_| receipt.is_some());
        let will_be_posted =
            self.record.refuse(&refusal, owed_to.clone()).await && owed_to.is_some();
        let is_sync = self.request.receipt.is_some_and(|asked| asked.url.is_none());
        match receipt {
            None => refusal.response(),
            Some(_) if will_be_posted => Response::empty(StatusCode::OK),
            Some(receipt) if is_sync => carrying(StatusCode::OK, receipt),
            // With a 200, the sender would go on waiting for its asynchronous receipt.
            Some(receipt) => carrying(refusal.status, receipt),
        }
    }
}

pub(super) fn carrying(status: StatusCode, stored_receipt: Vec<u8>) -> Response {
    let stored = Bytes::from(stored_receipt);
    let (lines, body) = receipt::split(&stored);
    Response {
        status,
        headers: consign_net::Headers::from_lines(lines),
        body: stored.slice_ref(body),
    }
}

fn unknown<'a>(
    header: &str,
    name: &str,
    kind: &str,
    mut known: impl Iterator<Item = &'a SmolStr>,
) -> String {
    let remedy = match known.find(|id| id.eq_ignore_ascii_case(name)) {
        Some(similar) => format!("\"{similar}\" is, and AS2 names are case-sensitive"),
        None => format!("add a {kind} with that `as2_id`, or have the sender correct the name"),
    };
    format!("unknown {kind}: {header} \"{name}\" is not configured; {remedy}")
}

fn check_certificate(partner: &Partner, peer: &Peer) -> Result<(), String> {
    if partner.client_certificates.is_empty() {
        return Ok(());
    }
    let shown =
        peer.certificate.as_ref().ok_or("the request came with no TLS client certificate")?;
    let now = consign_model::Time::now().timestamp();
    match partner.client_certificates.iter().find(|known| known.x509() == shown) {
        Some(known) if known.is_valid_at(now) || partner.allow_expired_certificates => Ok(()),
        Some(known) => Err(format!("the TLS client certificate {known} is not valid now")),
        None => Err(format!(
            "the TLS client certificate of {:?} is not the partner's",
            shown.subject_name()
        )),
    }
}
