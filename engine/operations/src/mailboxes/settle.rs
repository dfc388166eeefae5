//! Acknowledges, releases or fails claimed deliveries.

use std::sync::Arc;

use consign_answers::{Principal, RefusedLease, SettledLeases};
use consign_hub::Settlement;
use consign_model::{ClaimEnd, LeaseId, Text};
use serde::Deserialize;
use utoipa::ToSchema;

use super::BATCH_MAX;
use crate::Operations;
use crate::error::Error;
use crate::messages::allowed::read_all;

#[derive(Deserialize, ToSchema)]
pub struct Leases {
    /// Each is the `lease` of a claimed item.
    #[schema(max_items = 1000)]
    pub leases: Vec<String>,
}

impl Leases {
    fn parse(&self) -> Result<Vec<LeaseId>, Error> {
        if self.leases.len() > BATCH_MAX {
            return Err(Error::malformed(format_args!(
                "there are more than {BATCH_MAX} leases, so nothing was done; send them in parts"
            )));
        }
        let parse = |text: &String| {
            text.parse().map_err(|_| {
                Error::malformed(format_args!(
                    "`{text:.100}` is not a lease, so nothing was done; give the `lease` of a \
                     claimed item"
                ))
            })
        };
        self.leases.iter().map(parse).collect()
    }
}

/// The leases on the messages of the caller's partners, and the others.
async fn split_by_scope(
    ops: &Operations,
    leases: Vec<LeaseId>,
) -> Result<(Vec<LeaseId>, Vec<LeaseId>), Error> {
    if ops.scope.partners.is_none() {
        return Ok((leases, Vec::new()));
    }
    let ids = Vec::from_iter(leases.iter().map(|lease| lease.delivery.message));
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for (lease, message) in leases.into_iter().zip(read_all(&ops.hub, &ids).await?) {
        match message.is_some_and(|(state, facts)| ops.scope.has_message(&state, &facts)) {
            true => own.push(lease),
            false => others.push(lease),
        }
    }
    Ok((own, others))
}

/// Each lease stands for itself: the good ones are settled although others are refused.
///
/// It works also if the target has been stopped, changed or removed since the claim.
pub async fn settle(
    ops: &Arc<Operations>,
    user: Principal,
    target: String,
    end: ClaimEnd,
    leases: Leases,
    reason: Option<String>,
) -> Result<SettledLeases, Error> {
    if !ops.scope.has_mailbox(&target) {
        ops.check_mailbox(&target)?;
    }
    let (leases, others) = split_by_scope(ops, leases.parse()?).await?;
    ops.claimed_documents.forget(&leases);
    let reason = reason.map(Text::from);
    let settlement = Settlement { target: target.as_str().into(), user: user.name, end, reason };
    let mut answer = SettledLeases::default();
    answer.refused.extend(others.into_iter().map(|lease| RefusedLease {
        lease: lease.to_string(),
        reason: Error::no_message(lease.delivery.message).to_string(),
    }));
    for (lease, result) in ops.hub.settle(leases, settlement).await? {
        let lease = lease.to_string();
        match result {
            Ok(()) => answer.settled.push(lease),
            Err(cause) => answer.refused.push(RefusedLease { lease, reason: cause.to_string() }),
        }
    }
    if answer.settled.is_empty() && !ops.hub.config().targets.contains_key(target.as_str()) {
        ops.check_mailbox(&target)?;
    }
    Ok(answer)
}
