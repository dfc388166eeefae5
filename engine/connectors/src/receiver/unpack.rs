//! Streams a body through decryption, verification and inflation, into the message's stages.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use consign_as2::{Failure, Part, PartInfo, Policy, Sink, Unpacked, Unpacker};
use consign_log::{Content, Facts, INLINE_BYTES_MAX, MessageId};
use consign_runtime::{Describer, HubError, Shard, Spool, SpoolError};
use futures_lite::future::or;

use super::exchange::{Exchange, Parties};
use super::limited::Limited;
use super::refusal::Refusal;
use crate::attempt::UNKNOWN_TYPE;
use crate::trace::TraceSpool;

/// Hashing so little of a message without layers costs less than waiting for a turn.
const UNTURNED_BYTES_MAX: usize = 16 << 10;
/// A sender that pauses for longer is worth a Received record.
const PAUSE_MAX: Duration = Duration::from_millis(50);

impl Exchange<'_> {
    /// Fills the record's `received` stage, and its parts if they can be trusted.
    pub async fn unpack(
        &mut self,
        parties: &Parties,
        mut body: Limited,
    ) -> Result<Unpacked, Refusal> {
        let shard = &self.record.receiver.shard;
        let mut received = shard.spool(self.record.id);
        let mut pass = self.pass(Unpacker::new(&self.request, self.policy(parties)));
        while let Some(piece) = self.next_piece(&mut body).await? {
            received.write(&piece).await?;
            pass.push(&piece).await?;
        }
        let digest = match pass.finish(&mut self.record.facts).await? {
            Ok(unpacked) => {
                self.record.facts.received = Some(received.finish().await?);
                return Ok(unpacked);
            }
            Err(Failure { retry_with: Some(digest), .. }) => digest,
            Err(failure) => {
                if received.len() <= INLINE_BYTES_MAX as u64 {
                    self.record.facts.received = Some(received.finish().await?);
                }
                return Err(failure.into());
            }
        };
        // A large message was signed with another digest than it announced.
        let received = self.record.facts.received.insert(received.finish().await?).clone();
        let pass =
            self.pass(Unpacker::new(&self.request, self.policy(parties)).with_digest(digest));
        Box::pin(pass.replay(received, &mut self.record.facts)).await
    }

    /// A message is stored as Received first, unless it is small and comes without a pause.
    async fn next_piece(&mut self, body: &mut Limited) -> Result<Option<Bytes>, Refusal> {
        if !self.record.has_begun && body.size <= INLINE_BYTES_MAX as u64 {
            let too_slow = async {
                glommio::timer::sleep(PAUSE_MAX).await;
                None
            };
            if let Some(piece) = or(async { Some(body.next().await) }, too_slow).await {
                return piece;
            }
        }
        self.record.begin().await?;
        body.next().await
    }

    fn policy(&self, Parties { partner, station }: &Parties) -> Policy {
        Policy {
            identities: station.decryption_keys().cloned().collect(),
            certificates: partner.verification_certificates().cloned().collect(),
            require_signature: partner.require_signature,
            require_encryption: partner.require_encryption,
            allow_expired: partner.allow_expired_certificates,
            allow_weak: partner.allow_weak_algorithms,
            inflated_bytes_max: self.record.receiver.settings.max_size,
            now: self.record.facts.created_at.timestamp(),
        }
    }

    fn pass(&self, unpacker: Unpacker) -> Pass {
        let content_type = self.request.headers.content_type();
        let has_layers = ["pkcs7", "multipart"].iter().any(|it| content_type.value().contains(it));
        let (shard, id) = (Rc::clone(&self.record.receiver.shard), self.record.id);
        let (unpacker, trace) = (unpacker.traced(), TraceSpool::new(|| shard.spool(id)));
        Pass {
            unpacker,
            has_layers,
            trace,
            parts: Parts { shard, id, done: Vec::new(), open: None },
        }
    }
}

/// One run of the unpacker over the body.
struct Pass {
    unpacker: Unpacker,
    has_layers: bool,
    trace: TraceSpool,
    parts: Parts,
}

impl Pass {
    async fn push(&mut self, mut piece: &[u8]) -> Result<(), SpoolError> {
        while !piece.is_empty() {
            let mut found = Found::default();
            let needs_turn = self.has_layers || piece.len() > UNTURNED_BYTES_MAX;
            let mut push = || self.unpacker.push(piece, &mut found);
            let taken = if needs_turn { self.parts.shard.compute(push).await } else { push() };
            piece = &piece[taken..];
            let spilled = self.unpacker.spill();
            if !self.unpacker.has_failed() {
                self.parts.store(found).await?;
                self.trace.spill(spilled).await?;
            }
        }
        Ok(())
    }

    #[expect(clippy::result_large_err, reason = "a Failure is smaller than the Unpacked beside it")]
    async fn finish(self, facts: &mut Facts) -> Result<Result<Unpacked, Failure>, SpoolError> {
        let (Self { unpacker, trace, mut parts, .. }, mut found) = (self, Found::default());
        let mut result = parts.shard.compute_on(|| unpacker.finish(&mut found));
        if let Ok(unpacked) = &mut result {
            parts.store(found).await?;
            parts.close().await?;
            facts.trace = trace.finish(unpacked.trace.take()).await?;
            for (info, describer, content) in parts.done.drain(..) {
                let PartInfo { file_name, content_type } = info;
                let content_type = Some(content_type).filter(|it| !it.is_empty());
                let content_type = content_type.unwrap_or_else(|| UNKNOWN_TYPE.to_owned());
                facts.parts.push(describer.finish(
                    file_name,
                    content_type,
                    content,
                    &mut facts.identifiers,
                ));
            }
        }
        Ok(result)
    }

    async fn replay(mut self, received: Content, facts: &mut Facts) -> Result<Unpacked, Refusal> {
        let mut reader = self.parts.shard.read(vec![received]);
        while let Some(chunk) = reader.next().await.map_err(HubError::from)? {
            self.push(&chunk).await?;
        }
        Ok(self.finish(facts).await??)
    }
}

/// What one call of the unpacker gave. It cannot wait for the disk, so that comes afterwards.
#[derive(Default)]
struct Found {
    /// More of the part that was open.
    continuation: Vec<u8>,
    started: Vec<Part>,
}

impl Sink for Found {
    fn start_part(&mut self, info: PartInfo) {
        self.started.start_part(info);
    }

    fn payload(&mut self, bytes: &[u8]) {
        let last = self.started.last_mut().map(|part| &mut part.content);
        last.unwrap_or(&mut self.continuation).extend_from_slice(bytes);
    }
}

/// Unverified documents. Dropping them removes what they wrote.
struct Parts {
    shard: Rc<Shard>,
    id: MessageId,
    done: Vec<(PartInfo, Describer, Content)>,
    open: Option<(PartInfo, Describer, Spool)>,
}

impl Parts {
    async fn store(&mut self, found: Found) -> Result<(), SpoolError> {
        self.write(&found.continuation).await?;
        for Part { info, content } in found.started {
            self.close().await?;
            self.open = Some((info, Describer::default(), self.shard.spool(self.id)));
            self.write(&content).await?;
        }
        Ok(())
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), SpoolError> {
        let Some((_, describer, spool)) = &mut self.open else { return Ok(()) };
        describer.push(bytes);
        spool.write(bytes).await
    }

    async fn close(&mut self) -> Result<(), SpoolError> {
        if let Some((info, describer, spool)) = self.open.take() {
            self.done.push((info, describer, spool.finish().await?));
        }
        Ok(())
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.done.iter().for_each(|(_, _, content)| self.shard.discard(content));
    }
}
