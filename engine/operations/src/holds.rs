//! What a restore holds back, and releasing it.

use std::sync::Arc;

use consign_answers::{List, Principal, RestoreHold};
use consign_hub::Hold;

use crate::Operations;
use crate::error::Error;

fn show_hold(held: Hold) -> RestoreHold {
    let id = held.to_string();
    let (kind, name, effect) = match held {
        Hold::Target(name) => {
            ("target", Some(name), "delivers what waits, which the old hub may have delivered")
        }
        Hold::Poller(name) => ("poller", Some(name), "takes the files out of its directory"),
        Hold::Receipts => ("receipts", None, "posts the asynchronous receipts that are owed"),
        Hold::Notices => ("notices", None, "sends alerts by mail and to the webhook"),
    };
    RestoreHold { id, kind: kind.into(), name, effect: effect.into() }
}

/// Releases one hold, or with `all` every one. A service that is stopped or disabled stays so.
pub async fn release_hold(
    ops: &Arc<Operations>,
    user: Principal,
    id: String,
) -> Result<List<RestoreHold>, Error> {
    let wanted = (id != "all").then(|| id.parse::<Hold>()).transpose().map_err(|()| {
        Error::not_found(format_args!(
            "there is no hold `{id}`; give target:NAME, poller:NAME, receipts, notices or all"
        ))
    })?;
    ops.blocking(move |ops| {
        let released = ops.hub.release(wanted.as_ref())?;
        if !released.is_empty() {
            let details = released.iter().map(Hold::to_string).collect();
            ops.audit.record(&user.name, "hold_released", &id, details);
        }
        Ok(released.into_iter().map(show_hold).collect())
    })
    .await
}

pub fn list_holds(ops: &Operations) -> List<RestoreHold> {
    ops.hub.held().into_iter().map(show_hold).collect()
}
