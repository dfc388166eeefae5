//! Claims for a caller that is limited to partners, from a mailbox that others may share.
//!
//! A gate does not know whose a delivery is. So the caller's own are picked from the queue's
//! snapshot, and the claim takes only from those.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;

use consign_hub::{Claimed, MailboxClaim, SnapshotRow, Transmission, WaitReason};
use consign_model::QueueKey;
use tokio::time::{Instant, sleep};

use crate::Operations;
use crate::error::Error;
use crate::queues::visit_rows;

const POLL: Duration = Duration::from_millis(250);
/// Behind a long backlog of others, a waiting claim rests this many times as long as it has looked.
const REST_FACTOR: u32 = 10;
/// How often it looks again at once, after other claims have got all that it had picked.
const TRIES_MAX: usize = 8;

fn is_ready(row: &SnapshotRow) -> bool {
    row.transmission == Transmission::PendingSend
        && !row.is_consuming
        && matches!(row.wait_reason, None | Some(WaitReason::Claim))
}

/// Also says whether other claims have got all that it had picked.
async fn claim_now(ops: &Operations, claim: &MailboxClaim) -> Result<(Claimed, bool), Error> {
    let queue = QueueKey::Target { target: claim.target.clone(), partner: None };
    let mut own = Vec::new();
    visit_rows(ops, &queue, None, None, |row| {
        own.extend(is_ready(&row).then_some(row.position));
        if own.len() < claim.limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })
    .await?;
    let has_found = !own.is_empty();
    let claim = MailboxClaim { only: Some(own.into()), ..claim.clone() };
    let claimed = ops.hub.claim_from_mailbox(&claim, None::<std::future::Ready<()>>).await?;
    let is_outrun = has_found && claimed.deliveries.is_empty();
    Ok((claimed, is_outrun))
}

/// As [`Hub::claim_from_mailbox`](consign_hub::Hub::claim_from_mailbox).
pub(super) async fn claim_within_scope(
    ops: &Operations,
    claim: &MailboxClaim,
    wait: Option<impl Future<Output = ()>>,
) -> Result<Claimed, Error> {
    let (mut wait, mut waiting) = (pin!(wait), None);
    let mut tries_left = TRIES_MAX;
    loop {
        let started = Instant::now();
        let (claimed, is_outrun) = claim_now(ops, claim).await?;
        if is_outrun && tries_left > 0 {
            tries_left -= 1;
            continue;
        }
        let Some(wait) = wait.as_mut().as_pin_mut().filter(|_| claimed.deliveries.is_empty())
        else {
            return Ok(claimed);
        };
        if waiting.is_none() {
            waiting = Some(ops.hub.begin_waiting_claim()?);
        }
        tokio::select! {
            () = wait => return Ok(claimed),
            () = sleep(POLL.max(started.elapsed() * REST_FACTOR)) => {}
        }
    }
}
