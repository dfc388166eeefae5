//! Runs one claimed delivery through its connector.

use std::rc::Rc;

use consign_core::{Attempt, Outcome, QueueKey, Report, Rules};
use consign_log::{FaultKind, LogError};
use tracing::Instrument;

use crate::{Connectors, Job, Shard};

pub(crate) async fn run(shard: Rc<Shard>, connectors: Rc<dyn Connectors>, attempt: Attempt) {
    let (lease, queue) = (attempt.lease, QueueKey::of(&attempt.delivery));
    let span = tracing::debug_span!("attempt", message_id = %lease.delivery.message);
    let report = make(&shard, connectors, attempt).instrument(span).await;
    let trouble = matches!(report.outcome, Outcome::Transient { .. }).then(|| report.text.clone());
    shard.note_target_health(queue, trouble);
    shard.node.finish(lease, report);
}

async fn make(shard: &Rc<Shard>, connectors: Rc<dyn Connectors>, attempt: Attempt) -> Report {
    let Attempt { lease, delivery, group } = attempt;
    let own_fault = |outcome, text| Report { is_own_fault: true, ..Report::new(outcome, text) };
    let later = |text: String| own_fault(Outcome::Transient { retry_after: None }, text);
    let facts = match shard.node.facts(lease.delivery.message).await {
        Ok(Some(facts)) => facts,
        Ok(None) => return later("the message is gone".into()),
        Err(error @ LogError::Io { .. }) => return later(error.to_string()),
        Err(error) => return own_fault(Outcome::Failed(FaultKind::Operation), error.to_string()),
    };
    let view = shard.hub().0.view.load_full();
    let target = view.config.targets.get(&delivery.target).cloned();
    if target.is_none() && !delivery.is_receipt() {
        return later(format!("target {} is no longer configured", delivery.target));
    }
    let (config, profile) = (view.config.clone(), view.profile(&delivery.target, &facts));
    let job = Job { shard: shard.clone(), config, target, lease, delivery, facts, group, profile };
    connectors.attempt(job).await
}
