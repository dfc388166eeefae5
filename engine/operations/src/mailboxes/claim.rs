//! Claims the next deliveries of a mailbox.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{MailboxItem, MailboxItems, Principal, Time};
use consign_hub::{Claimed, LeasedDelivery, MailboxClaim, check_lease};
use consign_model::Stage;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};
use utoipa::IntoParams;

use super::BATCH_MAX;
use super::within_scope::claim_within_scope;
use crate::Operations;
use crate::error::Error;
use crate::messages::view::show_state;

const LIMIT_DEFAULT: usize = 100;
/// A token that is revoked can still get the answer to a claim that was waiting.
const WAIT_MAX: Duration = Duration::from_mins(2);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ClaimOptions {
    /// The most deliveries to claim.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<i64>,
    /// How long to wait while there is none, such as `30s`. At most `2m`.
    #[param(default = "0s")]
    pub wait: Option<String>,
    /// How long the deliveries stay the caller's, from `100ms` to `12h`. The mailbox's `lease` if
    /// left out.
    pub lease: Option<String>,
}

fn duration(name: &str, text: Option<&str>) -> Result<Option<Duration>, Error> {
    text.map(humantime::parse_duration).transpose().map_err(|_| {
        Error::malformed(format_args!(
            "`{name}` must be a duration with its unit, such as 30s or 2m"
        ))
    })
}

impl ClaimOptions {
    fn limit(&self) -> Result<usize, Error> {
        let limit = self.limit.map_or(Some(LIMIT_DEFAULT), |limit| usize::try_from(limit).ok());
        let limit = limit.filter(|limit| (1..=BATCH_MAX).contains(limit));
        limit.ok_or_else(|| Error::malformed(format_args!("`limit` must be from 1 to {BATCH_MAX}")))
    }

    fn wait(&self) -> Result<Option<Duration>, Error> {
        match duration("wait", self.wait.as_deref())? {
            Some(wait) if wait > WAIT_MAX => Err(Error::malformed(format_args!(
                "`wait` must be at most {}; claim again after an empty answer",
                humantime::format_duration(WAIT_MAX)
            ))),
            wait => Ok(wait.filter(|wait| !wait.is_zero())),
        }
    }

    fn lease(&self) -> Result<Option<Duration>, Error> {
        let lease = duration("lease", self.lease.as_deref())?;
        let checked = lease.map_or(Ok(()), check_lease);
        checked.map(|()| lease).map_err(|cause| Error::malformed(format_args!("`lease` {cause}")))
    }
}

/// `on_wait` is called if the mailbox is empty and the claim begins to wait.
pub async fn claim(
    ops: &Arc<Operations>,
    user: Principal,
    target: String,
    options: ClaimOptions,
    on_wait: impl FnOnce(),
) -> Result<MailboxItems, Error> {
    let (limit, lease) = (options.limit()?, options.lease()?);
    ops.check_mailbox(&target)?;
    let claim = MailboxClaim { target: target.into(), holder: user.name, limit, only: None, lease };
    let wait = options.wait()?.map(|wait| Instant::now() + wait).map(|until| async move {
        on_wait();
        futures_lite::future::or(sleep_until(until), ops.stopped()).await;
    });
    let Claimed { stage, deliveries } = match ops.scope.partners {
        Some(_) => claim_within_scope(ops, &claim, wait).await?,
        None => ops.hub.claim_from_mailbox(&claim, wait).await?,
    };
    let items = deliveries.iter().filter_map(|leased| show_item(leased, stage)).collect();
    if stage == Stage::Unpacked {
        ops.claimed_documents.keep(&claim.target, &claim.holder, deliveries);
    }
    Ok(MailboxItems { items })
}

fn show_item(leased: &LeasedDelivery, stage: Stage) -> Option<MailboxItem> {
    let (id, delivery) = (leased.lease.delivery, leased.delivery());
    let path = format!("/api/v1/messages/{}/payload", id.message);
    let url = |part| match (stage, part) {
        (Stage::Unpacked, 0) => path.clone(),
        (Stage::Unpacked, part) => format!("{path}?part={part}"),
        _ => format!("{path}?stage={stage}"),
    };
    Some(MailboxItem {
        lease: leased.lease.to_string(),
        lease_expires_at: Time(delivery.lease_expires_at()?),
        idempotency_key: delivery.idempotency_key(id),
        attempt: delivery.attempts,
        message: show_state(id.message, &leased.state, &leased.facts)?,
        payload_url: url(0),
        payload_urls: (0..leased.facts.document_count(stage)).map(url).collect(),
    })
}
