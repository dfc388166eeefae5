//! Streams a body through decryption, verification and inflation, into the message's stages.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use consign_as2::{ContentDecoder, Failure, Policy, Unpacked, Unpacker, inflated_bytes_allowed};
use consign_cms::Digest;
use consign_config::MicDigest;
use consign_connector::{Shard, SpoolPurpose};
use consign_hub::HubError;
use consign_model::{Content, Facts, INLINE_BYTES_MAX};
use consign_reactor::cpu::{self, Work};
use futures_lite::future::or;

use super::exchange::{Exchange, Parties};
use super::limited::LimitedBody;
use super::memory::{self, MemoryShare};
use super::parts::{Overflow, Parts, UnpackedBytes};
use super::refusal::Refusal;
use crate::trace::TraceSpool;

/// A sender that pauses for longer is worth a Received record.
const PAUSE_MAX: Duration = Duration::from_millis(50);

/// How a run of the unpacker has ended.
enum Ending {
    Unpacked(Box<Unpacked>),
    /// The message is good, but its documents did not fit into memory and were not kept.
    OnlyVerified,
    Failed(Failure),
}

impl<'a> Exchange<'a> {
    /// Fills the record's `received` stage, and its parts if they can be trusted.
    pub async fn unpack(
        &mut self,
        parties: &Parties,
        mut body: LimitedBody<'_>,
    ) -> Result<Box<Unpacked>, Refusal> {
        let mut received = self.record.receiver.shard.spool(self.record.id, SpoolPurpose::Intake);
        let mut pass =
            self.pass(parties, body.announced_length().unwrap_or(0), None, Overflow::Drop);
        while let Some(piece) = self.next_piece(&mut body).await? {
            received.write(&piece).await?;
            pass.push(&piece).await?;
        }
        let mut ending = pass.finish(&mut self.record.facts).await?;
        let is_refused = matches!(ending, Ending::Failed(Failure { retry_with: None, .. }));
        if !is_refused || received.size() <= INLINE_BYTES_MAX as u64 {
            self.record.facts.received = Some(received.finish().await?);
        }
        // Each of the two causes for another run can come once.
        let (mut digest, mut overflow) = (None, Overflow::Drop);
        loop {
            match ending {
                Ending::Unpacked(unpacked) => return Ok(unpacked),
                Ending::OnlyVerified => overflow = Overflow::ToBlobs,
                // A large message was signed with another digest than it announced.
                Ending::Failed(Failure { retry_with: Some(other), .. }) if digest.is_none() => {
                    digest = Some(other);
                }
                Ending::Failed(failure) => return Err(failure.into()),
            }
            let pass = self.pass(parties, body.size, digest, overflow);
            ending = Box::pin(pass.replay(&mut self.record.facts)).await?;
        }
    }

    /// A message is stored as Received first, unless it is small and comes without a pause.
    async fn next_piece(&mut self, body: &mut LimitedBody<'_>) -> Result<Option<Bytes>, Refusal> {
        if !self.record.has_begun && body.size <= INLINE_BYTES_MAX as u64 {
            let too_slow = async {
                consign_reactor::sleep(PAUSE_MAX).await;
                None
            };
            if let Some(piece) = or(async { Some(body.next().await) }, too_slow).await {
                return piece;
            }
        }
        Box::pin(self.record.begin()).await?;
        body.next().await
    }

    fn unpacker(&self, Parties { partner, station }: &Parties, body_bytes: u64) -> Unpacker {
        let mut inflated_bytes_max = self.record.receiver.settings.max_size;
        // Compression inside compression may not multiply the ratio.
        if self.coding.is_some() {
            inflated_bytes_max = inflated_bytes_max.min(inflated_bytes_allowed(body_bytes));
        }
        let policy = Policy {
            identities: station.decryption_keys().cloned().collect(),
            certificates: partner.verification_certificates().cloned().collect(),
            require_signature: partner.require_signature,
            require_encryption: partner.require_encryption,
            allow_expired: partner.allow_expired_certificates,
            allow_weak: partner.allow_weak_algorithms,
            mic_as_requested: partner.mic_digest == MicDigest::Requested,
            inflated_bytes_max,
            now: self.record.facts.created_at.timestamp(),
        };
        Unpacker::new(&self.request, policy)
    }

    fn pass(
        &self,
        parties: &Parties,
        body_bytes: u64,
        digest: Option<Digest>,
        overflow: Overflow,
    ) -> Pass<'a> {
        let mut unpacker = self.unpacker(parties, body_bytes);
        if let Some(digest) = digest {
            unpacker = unpacker.with_digest(digest);
        }

        let (receiver, id) = (self.record.receiver, self.record.id);
        let shard = &receiver.shard;
        Pass {
            shard,
            memory: self.memory,
            decoder: self
                .coding
                .map(|it| Box::new(ContentDecoder::new(it, receiver.settings.max_size))),
            unpacker: Box::new(unpacker.traced()),
            input_bytes: 0,
            trace: TraceSpool::new(shard, id, SpoolPurpose::Intake),
            parts: Parts::new(Rc::clone(shard), id, overflow),
        }
    }
}

/// One run of the unpacker over the body.
struct Pass<'a> {
    shard: &'a Rc<Shard>,
    memory: &'a MemoryShare,
    decoder: Option<Box<ContentDecoder>>,
    unpacker: Box<Unpacker>,
    input_bytes: u64,
    trace: TraceSpool<'a>,
    parts: Parts,
}

impl Pass<'_> {
    /// Takes the body as it came.
    async fn push(&mut self, mut piece: &[u8]) -> Result<(), Refusal> {
        let Some(mut decoder) = self.decoder.take() else { return self.push_decoded(piece).await };
        while let Some(decoded) = cpu::compute(Work::New, || decoder.next(&mut piece)).await? {
            self.push_decoded(&decoded).await?;
        }
        self.decoder = Some(decoder);
        Ok(())
    }

    async fn push_decoded(&mut self, mut piece: &[u8]) -> Result<(), Refusal> {
        self.input_bytes += piece.len() as u64;
        self.charge()?;
        while !piece.is_empty() {
            let mut found = UnpackedBytes::default();

            let push = || self.memory.check().map(|()| self.unpacker.push(piece, &mut found));
            let taken = cpu::compute(Work::New, push).await?;
            piece = &piece[taken..];
            self.charge()?;
            let spilled = self.unpacker.spill();
            if !self.unpacker.has_failed() {
                self.parts.store(found).await?;
                if !self.parts.are_dropped {
                    self.trace.spill(spilled).await?;
                }
            }
        }
        Ok(())
    }

    fn charge(&self) -> Result<(), Refusal> {
        let passed = self.input_bytes.max(self.unpacker.output_bytes());
        Ok(self.memory.grow_to(memory::buffers_for(passed) + self.parts.held_bytes())?)
    }

    #[expect(clippy::result_large_err, reason = "a Failure is smaller than the Unpacked beside it")]
    async fn finish(self, facts: &mut Facts) -> Result<Ending, Refusal> {
        let Self { decoder, unpacker, trace, mut parts, .. } = self;
        if let Some(decoder) = decoder {
            decoder.finish()?;
        }
        let mut found = UnpackedBytes::default();
        let mut unpacked = match cpu::compute_now(|| unpacker.finish(&mut found)) {
            Ok(unpacked) => Box::new(unpacked),
            Err(failure) => return Ok(Ending::Failed(failure)),
        };
        parts.store(found).await?;
        parts.finish(facts).await?;
        if parts.are_dropped {
            return Ok(Ending::OnlyVerified);
        }
        facts.trace = trace.finish(unpacked.trace.take()).await?;
        Ok(Ending::Unpacked(unpacked))
    }

    /// Runs over the `received` stage.
    async fn replay(mut self, facts: &mut Facts) -> Result<Ending, Refusal> {
        let received: Vec<Content> = facts.received.iter().cloned().collect();
        let mut reader = self.shard.read(received);
        while let Some(chunk) = reader.next().await.map_err(HubError::from)? {
            self.push(&chunk).await?;
        }
        self.finish(facts).await
    }
}
