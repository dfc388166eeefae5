//! Packs a message's documents into a request, and stores that before anything is sent.

use consign_as2::{ExpectedMic, Outbound, PackError, Packer, PartInfo};
use consign_config::{Field, Partner};
use consign_log::{Attributes, Content, Part, Request};
use consign_runtime::{Job, Preparation};

use super::{Outgoing, profile};
use crate::attempt::{self, Setback, UNKNOWN_TYPE};
use crate::trace::TraceSpool;

/// Even compressed and under 3DES, so much takes only a few milliseconds.
const TURN_BYTES_MAX: usize = 64 << 10;

pub(super) async fn pack_and_store(
    job: &Job,
    station: &str,
    partner: &Partner,
) -> Result<Outgoing, Setback> {
    let outbound = outbound(job, station, partner)?;
    let parts: Vec<_> = job.facts.parts.iter().map(|part| part_info(part, partner)).collect();
    let packer = Packer::new(&outbound, &parts).map_err(cannot_pack)?.traced();
    let header_lines = packer.headers().to_bytes();
    let (body, expected, trace) = pack(job, packer).await?;
    let (message_id, mics) = (outbound.message_id.clone(), expected.to_bytes());
    let request = Request {
        message_id: message_id.clone(),
        headers: Content::Held(header_lines.clone()),
        body: body.clone(),
        mics: Content::Held(mics.clone()),
        trace: trace.clone(),
        profile: job.profile,
        unanswered: false,
        receipt: None,
        details: details(&outbound, &expected),
    };
    let stored = job.prepare(Preparation::Request(Box::new(request))).await;
    stored.inspect_err(|_| trace.iter().chain([&body]).for_each(|it| job.shard.discard(it)))?;
    Ok(Outgoing { message_id, header_lines, body, mics, unanswered: false })
}

fn outbound(job: &Job, station: &str, partner: &Partner) -> Result<Outbound, Setback> {
    let station = job.config.stations.get(station).ok_or_else(|| {
        Setback::incomplete(format!(
            "{station} is not one of our stations; set the target's `station` to the one to send as"
        ))
    })?;
    let (delivery, facts) = (job.lease.delivery, &job.facts);
    let (message_id, now) = (profile::new_message_id(delivery), consign_runtime::now().timestamp());
    let mut outbound = profile::outbound(&job.config, station, partner, &message_id, now)
        .map_err(Setback::lasting)?;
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

fn part_info(part: &Part, partner: &Partner) -> PartInfo {
    let default = partner.content_type.as_deref().filter(|_| part.content_type == UNKNOWN_TYPE);
    PartInfo {
        content_type: default.unwrap_or(&part.content_type).to_owned(),
        file_name: attempt::file_name(part).map(str::to_owned),
    }
}

async fn pack(
    job: &Job,
    mut packer: Packer,
) -> Result<(Content, ExpectedMic, Vec<Content>), Setback> {
    let shard = &job.shard;
    let (mut spool, mut out) = (shard.delivery_spool(job.lease.delivery.message), Vec::new());
    let mut traced = TraceSpool::new(|| shard.delivery_spool(job.lease.delivery.message));
    for (index, part) in job.facts.parts.iter().enumerate() {
        if index > 0 {
            packer.next_part(&mut out).map_err(cannot_pack)?;
        }
        let mut reader = shard.read(vec![part.content.clone()]);
        while let Some(chunk) = reader.next().await? {
            for piece in chunk.chunks(TURN_BYTES_MAX) {
                shard.compute(|| packer.push(piece, &mut out)).await.map_err(cannot_pack)?;
                spool.write(&out).await?;
                traced.spill(packer.spill()).await?;
                out.clear();
            }
        }
    }
    let (expected, trace) =
        shard.compute_on(|| packer.finish_traced(&mut out)).map_err(cannot_pack)?;
    spool.write(&out).await?;
    let body = spool.finish().await?;
    let trace = traced.finish(trace).await.inspect_err(|_| shard.discard(&body))?;
    Ok((body, expected, trace))
}

fn cannot_pack(error: PackError) -> Setback {
    Setback::lasting(format!("cannot pack the message: {error}"))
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
