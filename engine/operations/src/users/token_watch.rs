//! Keeps track of when each token was last used, and warns before one expires.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use consign_answers::{Principal, Time};
use consign_hub::{AlertCause, SystemAlertKind};
use consign_model as model;

use super::accounts::{Accounts, StoredToken, TOKEN_PREFIX, TokenUse};
use crate::Operations;
use crate::cluster::is_monitor;
use crate::error::Error;

const TICK: Duration = Duration::from_secs(1);
/// A token's first use is stored at once, and later ones at most so often.
const SAVE_INTERVAL: Duration = Duration::from_mins(1);
/// Each of these raises a new alert, so an acknowledged one does not silence the next.
const WARNING_DAYS: [u64; 3] = [0, 1, 14];
/// The alert about a token that has expired closes by itself after this.
const EXPIRED_ALERT_LENGTH: Duration = Duration::from_hours(7 * 24);

/// The latest use that this process has seen of each token, by name.
#[derive(Default)]
pub(super) struct TokenUses(Mutex<HashMap<String, TokenUse>>);

impl TokenUses {
    fn all(&self) -> MutexGuard<'_, HashMap<String, TokenUse>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A use from before the token was made is that of a revoked one with its name.
    pub fn unsaved(&self, name: &str, token: &StoredToken) -> Option<TokenUse> {
        let is_new = |seen: &TokenUse| match token.last_use {
            Some(stored) => seen.at.0 > stored.at.0,
            None => seen.at.0 >= token.created_at.0,
        };
        self.all().get(name).copied().filter(is_new)
    }
}

/// It does nothing for a user, and no I/O.
pub fn note_use(ops: &Operations, caller: &Principal) {
    if let Some(name) = caller.name.strip_prefix(TOKEN_PREFIX) {
        let latest = TokenUse { at: Time(model::Time::now()), from: ops.audit.address() };
        ops.users.token_uses.all().insert(name.to_owned(), latest);
    }
}

async fn save_uses(ops: &Arc<Operations>, accounts: &Accounts) -> Result<(), Error> {
    let (uses, now) = (&ops.users.token_uses, model::Time::now());
    uses.all().retain(|name, _| accounts.tokens.contains_key(name));
    let is_due = |(name, token): (&String, &StoredToken)| {
        token.last_use.is_none_or(|stored| now.since(stored.at.0) >= SAVE_INTERVAL)
            && uses.unsaved(name, token).is_some()
    };
    if !accounts.tokens.iter().any(is_due) {
        return Ok(());
    }
    ops.blocking(|ops| {
        let saved = ops.users.accounts.update(|accounts| {
            for (name, token) in &mut accounts.tokens {
                token.last_use = ops.users.token_uses.unsaved(name, token).or(token.last_use);
            }
            Ok::<_, consign_control::ControlError>(())
        });
        saved.map_err(Error::unavailable)
    })
    .await
}

fn expiry_cause(name: &str, token: &StoredToken, now: model::Time) -> Option<AlertCause> {
    let Time(end) = token.expires_at.filter(|end| now.since(end.0) < EXPIRED_ALERT_LENGTH)?;
    let days =
        WARNING_DAYS.into_iter().find(|days| end.since(now) <= Duration::from_hours(24 * days))?;
    let when = match days {
        0 => format!("expired at {end}"),
        1 => format!("expires within 1 day, at {end}"),
        _ => format!("expires within {days} days, at {end}"),
    };
    let text = format!("token {name} {when}; give its program a new one, and then revoke this one");
    Some(AlertCause::new(SystemAlertKind::TokenExpiring, format!("{name} {days}"), text))
}

fn follow_expiry(ops: &Operations, accounts: &Accounts) {
    let now = model::Time::now();
    let causes = accounts.tokens.iter().filter_map(|(name, token)| expiry_cause(name, token, now));
    let mut over = BTreeSet::from_iter(ops.hub.open_alert_subjects(SystemAlertKind::TokenExpiring));
    for cause in causes {
        over.remove(&cause.subject);
        ops.hub.raise_alert(cause);
    }
    over.iter().for_each(|subject| ops.hub.clear_alert(SystemAlertKind::TokenExpiring, subject));
}

/// Runs until its runtime is shut down.
pub(crate) async fn keep_watching_tokens(ops: Arc<Operations>) {
    let mut failed_at: Option<Instant> = None;
    loop {
        tokio::time::sleep(TICK).await;
        // A node that has not fetched the accounts yet would close every alert.
        let Some(accounts) = ops.users.accounts.read_if_current() else { continue };
        if is_monitor(&ops) {
            follow_expiry(&ops, &accounts);
        }
        if failed_at.is_none_or(|at| at.elapsed() >= SAVE_INTERVAL)
            && let Err(error) = save_uses(&ops, &accounts).await
        {
            tracing::warn!("the last use of tokens is stored later: {error}");
            failed_at = Some(Instant::now());
        }
    }
}
