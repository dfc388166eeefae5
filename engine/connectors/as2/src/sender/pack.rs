//! Packs a message's documents into a request, and stores that before anything is sent.

use consign_as2::{ExpectedMic, Outbound, PackError, Packer, PartInfo};
use consign_config::{Field, Partner};
use consign_connector::{Attempt, AttemptError, SpoolPurpose};
use consign_model::{Attributes, Content, Fault, Request};
use consign_reactor::cpu::{self, Work};

use super::{Outgoing, content_type, profile};
use crate::trace::TraceSpool;

/// Even compressed and under 3DES, so much takes only a few milliseconds.
const TURN_BYTES_MAX: usize = 64 << 10;

pub(super) async fn pack_and_store(
    attempt: &Attempt,
    station: &str,
    partner: &Partner,
) -> Result<Outgoing, AttemptError> {
    let outbound = outbound(attempt, station, partner)?;
    let mut parts = Vec::new();
    for part in &attempt.facts.parts {
        parts.push(PartInfo {
            content_type: content_type::choose(attempt, part, partner).await?,
            file_name: consign_connector::file_name(part).map(str::to_owned),
        });
    }
    let packer = Box::new(Packer::new(&outbound, &parts).map_err(cannot_pack)?.traced());
    let header_lines = packer.headers().to_bytes();
    let (body, expected, trace) = pack(attempt, packer).await?;
    let (message_id, mics) = (outbound.message_id.clone(), expected.to_bytes());
    let request = Request {
        message_id: message_id.clone(),
        headers: Content::InMemory(header_lines.clone()),
        body: body.clone(),
        mics: Content::InMemory(mics.clone()),
        trace: trace.clone(),
        profile: attempt.profile,
        unanswered: false,
        receipt: None,
        details: details(&outbound, &expected),
    };
    let stored = attempt.save_request(request).await;
    stored.inspect_err(|_| trace.iter().chain([&body]).for_each(|it| attempt.shard.discard(it)))?;
    Ok(Outgoing { message_id, header_lines, body, mics, unanswered: false })
}

fn outbound(attempt: &Attempt, station: &str, partner: &Partner) -> Result<Outbound, AttemptError> {
    let station = attempt.config.stations.get(station).ok_or_else(|| {
        let text = format!(
            "{station} is not one of our stations; set the target's `station` to the one to send as"
        );
        AttemptError::permanent(Fault::incomplete("station_unknown", text).about(station))
    })?;
    let (delivery, facts) = (attempt.lease.delivery, &attempt.facts);
    let (message_id, now) =
        (crate::message_id::new_message_id(delivery), consign_model::Time::now().timestamp());
    let mut outbound = profile::outbound(&attempt.config, station, partner, &message_id, now)
        .map_err(|fault| AttemptError::permanent(fault.about(&partner.name)))?;
    outbound.subject = partner.subject.as_ref().map(|template| {
        template.render(|field| match field {
            Field::FileName => facts.file_name().unwrap_or_default().to_owned(),
            Field::From => facts.from.to_string(),
            Field::To => facts.to.to_string(),
            _ => delivery.message.to_string(),
        })
    });
    Ok(outbound)
}

async fn pack(
    attempt: &Attempt,
    mut packer: Box<Packer>,
) -> Result<(Content, ExpectedMic, Vec<Content>), AttemptError> {
    let shard = &attempt.shard;
    let (mut spool, mut out) =
        (shard.spool(attempt.lease.delivery.message, SpoolPurpose::Delivery), Vec::new());
    let mut traced = TraceSpool::new(shard, attempt.lease.delivery.message, SpoolPurpose::Delivery);
    for (index, part) in attempt.facts.parts.iter().enumerate() {
        if index > 0 {
            packer.next_part(&mut out).map_err(cannot_pack)?;
        }
        let mut reader = shard.read(vec![part.content.clone()]);
        while let Some(chunk) = reader.next().await? {
            for piece in chunk.chunks(TURN_BYTES_MAX) {
                cpu::compute(Work::Accepted, || packer.push(piece, &mut out))
                    .await
                    .map_err(cannot_pack)?;
                spool.write(&out).await?;
                traced.spill(packer.spill()).await?;
                out.clear();
            }
        }
    }
    let (expected, trace) =
        cpu::compute_now(|| packer.finish_traced(&mut out)).map_err(cannot_pack)?;
    spool.write(&out).await?;
    let body = spool.finish().await?;
    let trace = traced.finish(trace).await.inspect_err(|_| shard.discard(&body))?;
    Ok((body, expected, trace))
}

fn cannot_pack(error: PackError) -> AttemptError {
    AttemptError::permanent(Fault::new(
        "packing_failed",
        format!("cannot pack the message: {error}"),
    ))
}

fn details(outbound: &Outbound, expected: &ExpectedMic) -> Attributes {
    let mut details = Attributes::default();
    details.push("mic", expected.to_string());
    if let Some(signing) = &outbound.sign {
        details.push("signer", signing.identity.certificate().fingerprint_hex());
    }
    if let Some(encryption) = &outbound.encrypt {
        details.push("recipient", encryption.recipient.fingerprint_hex());
    }
    details
}
