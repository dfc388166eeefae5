//! What people and partners ask of a stored message.

use std::sync::Arc;

use consign_core::{Action, ActionRequest, ReceiptReport, Rejection, Submission};
use consign_hub::{HubError, Session};
use consign_model::{DeliveryId, MessageId, SmolStr};

use crate::edit::Edit;
use crate::node::{Node, lock};

impl Node {
    /// Whether a source, on any node, is still at work on a message that has no verdict.
    pub fn is_receiving(&self, id: MessageId, receiver: Option<Session>) -> bool {
        let is_elsewhere = |session| {
            let membership = self.membership();
            session != membership.session && !membership.has_ended(session)
        };
        receiver
            .is_some_and(|session| is_elsewhere(session) || lock(&self.receiving).contains_key(&id))
    }

    pub async fn act(
        self: Arc<Self>,
        id: MessageId,
        request: ActionRequest,
    ) -> Result<bool, HubError> {
        let is_purge = request.action == Action::Purge;
        let edited = self.edit(Edit::new(id), |it| {
            if is_purge && self.is_receiving(id, it.receiver) {
                return Err(Rejection::Conflict("the message is still being received".into()));
            }
            let has_effect = it.draft.act(&request)?;
            if request.dry_run {
                it.draft.lines.clear();
                it.draft.tickets_wanted.clear();
            }
            Ok(has_effect)
        });
        let edited = edited.await?;
        if is_purge && edited.is_stored {
            edited.known.facts.contents().for_each(|content| self.discard(content));
        }
        Ok(edited.value)
    }

    pub async fn receipt(
        self: Arc<Self>,
        delivery: DeliveryId,
        report: ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), HubError> {
        let edited = self.edit(Edit::new(delivery.message), |it| {
            it.draft.user = user.clone();
            it.draft.receipt(delivery.index, &report)
        });
        edited.await.map(drop)
    }

    pub async fn replace(
        self: Arc<Self>,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), HubError> {
        let edited = self.edit(Edit::new(original), |it| {
            it.draft.user = copy.user.clone();
            it.draft.replace(&copy, confirm)
        });
        edited.await.map(drop)
    }
}
