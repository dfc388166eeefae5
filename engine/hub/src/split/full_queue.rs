//! Whether a file that is taken whole or not at all must wait.

use std::collections::BTreeSet;

use consign_core::Submission;
use consign_model::QueueKey;

use super::{SurveyedFile, address_by_edi_id, ordered_queues};
use crate::{Hub, HubError, identifier};

/// A queue at its high threshold that the file would add to. The routes are asked once for each
/// receiver, with what the whole file shows.
pub async fn full_queue(
    hub: &Hub,
    whole: &Submission,
    file: &SurveyedFile,
) -> Result<Option<QueueKey>, HubError> {
    let config = hub.config();
    if config.targets.values().all(|target| target.high_threshold.is_none()) {
        return Ok(None);
    }
    let full = hub.queues().await?.into_iter().filter(|report| report.is_at_threshold);
    let full: BTreeSet<_> = full.map(|report| report.queue).collect();
    let (mut sample, mut asked) = (whole.clone(), BTreeSet::new());
    let receivers = file.pieces.iter().filter_map(|piece| piece.receiver.as_ref().ok());
    for receiver in receivers.filter(|_| !full.is_empty()) {
        let is_known = config.partner_by_edi_id(&receiver.qualifier, &receiver.id).is_some();
        if is_known && asked.insert(receiver.to_string()) {
            sample.facts.identifiers.set(identifier::EDI_RECEIVER, Some(receiver.id.clone()));
            address_by_edi_id(&config, &mut sample, receiver);
            if let Some(queue) =
                ordered_queues(hub, &sample).into_iter().find(|it| full.contains(it))
            {
                return Ok(Some(queue));
            }
        }
    }
    Ok(None)
}
