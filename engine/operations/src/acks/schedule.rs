//! The task that finds the messages whose acknowledgements need work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_hub::{Action, FeedPosition};
use consign_model::{MessageId, Time};
use consign_search::{AckCheck, ListedMessage, Search, SearchError};
use futures_util::future::join_all;

use super::answers::{Answer, act, apply_answers};
use crate::cluster::is_monitor;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const IDLE_LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// While no message changes, the index is asked this seldom.
const IDLE_MAX: Duration = Duration::from_mins(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// There is no work until a message changes or the next check is due.
struct Idle {
    feed_end: FeedPosition,
    next_check: Option<Time>,
    since: Instant,
}

/// In a cluster, only the node with the monitor's lease works. Two at once would do no harm.
pub(crate) async fn keep_checking_acks(ops: Arc<Operations>) {
    let (mut idle, mut has_failed) = (None, false);
    loop {
        let pause = match &idle {
            _ if has_failed => PAUSE_AFTER_ERROR,
            Some(Idle { since, .. }) if since.elapsed() > IDLE_LOOK_INTERVAL => IDLE_LOOK_INTERVAL,
            _ => LOOK_INTERVAL,
        };
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            () = ops.stopped() => return,
        }
        if !is_monitor(&ops) {
            continue;
        }
        let result = round(&ops, &mut idle).await;
        if let (Err(error), false) = (&result, has_failed) {
            tracing::warn!("acknowledgements are held up, and will be tried again: {error}");
        }
        has_failed = result.is_err();
    }
}

async fn round(ops: &Arc<Operations>, idle: &mut Option<Idle>) -> Result<(), Error> {
    // A restored hub may have answers waiting in a folder that it does not poll yet.
    let until = if ops.hub.rules().has_holds() { Time(0) } else { Time::now() };
    let is_due = |check: Option<Time>| check.is_some_and(|at| at <= until);
    let feed_end = ops.hub.feed_end();
    if idle.as_ref().is_some_and(|idle| {
        idle.feed_end == feed_end && !is_due(idle.next_check) && idle.since.elapsed() < IDLE_MAX
    }) {
        return Ok(());
    }
    *idle = None;
    // The index is taken as it is. To wait for it would make it write smaller batches.
    let is_current = ops.hub.search_lag() == 0;
    let first = ops.blocking(|ops| {
        match ops.hub.search(None, |index| index.ack_checks(AckCheck::default(), 1)) {
            Err(SearchError::Behind(_) | SearchError::Rebuilding(_)) => Ok(None),
            found => Ok(Some(found?)),
        }
    });
    let Some(first) = first.await? else { return Ok(()) };
    let next_check = first.first().map(|check| check.at);
    if is_due(next_check) {
        return check_all(ops, until).await;
    }
    *idle = is_current.then(|| Idle { feed_end, next_check, since: Instant::now() });
    Ok(())
}

/// One message that fails holds up no other.
async fn check_all(ops: &Arc<Operations>, until: Time) -> Result<(), Error> {
    let (mut after, mut result) = (AckCheck::default(), Ok(()));
    while is_monitor(ops) {
        // The query waits until the index shows all that was stored before `until`.
        let page = ops.search.query(move |index| Page::read(index, after, until)).await?;
        let Some(last) = page.last else { break };
        after = last;
        result = result.and(page.work(ops, until).await);
    }
    result
}

#[derive(Default)]
struct Page {
    /// `None` if it is empty.
    last: Option<AckCheck>,
    answers: Vec<Answer>,
    /// The messages whose wait has run out.
    due: Vec<MessageId>,
}

impl Page {
    fn read(index: &dyn Search, after: AckCheck, until: Time) -> Result<Page, SearchError> {
        let mut page = Page::default();
        let checks = index.ack_checks(after, CONCURRENT_MESSAGES_MAX)?;
        for check in checks.into_iter().take_while(|check| check.at <= until) {
            page.last = Some(check);
            let Some(entry) = index.entry(check.message)? else { continue };
            if check.at == Time(0) {
                page.answers.push(Answer::new(&entry, index.acknowledged_by(&entry)?));
            } else {
                page.add_due(index, &entry)?;
            }
        }
        Ok(page)
    }

    /// The message is asked for its own answers. So none that is stored can be missed, whether it has
    /// yet to be applied or fitted nothing when it was.
    fn add_due(&mut self, index: &dyn Search, entry: &ListedMessage) -> Result<(), SearchError> {
        let links = index.acknowledgements_of(entry)?;
        let mut answering: Vec<_> = links.iter().filter_map(|link| link.message).collect();
        answering.sort_unstable();
        answering.dedup();
        for id in answering {
            let Some(answer) = index.entry(id)? else { continue };
            let own = links.iter().filter(|link| link.message == Some(id));
            self.answers.push(Answer::to_one(&answer, entry.id, own.cloned()));
        }
        self.due.push(entry.id);
        Ok(())
    }

    async fn work(self, ops: &Operations, checked_until: Time) -> Result<(), Error> {
        let failed = apply_answers(&ops.hub, self.answers).await;
        let due = self.due.into_iter().filter(|id| !failed.contains_key(id));
        let expired =
            join_all(due.map(|id| act(&ops.hub, id, Action::ExpireAcks { checked_until }))).await;
        let errors = failed.into_values().chain(expired.into_iter().filter_map(Result::err));
        errors.map(Error::from).next().map_or(Ok(()), Err)
    }
}
