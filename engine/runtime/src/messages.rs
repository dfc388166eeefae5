//! Taking messages in, reading them and acting on them, from any thread.

use consign_core::{Admission, Intake, Order, ReceiptReport, Rules, Submission, UnfinishedMessage};
use consign_log::{DeliveryId, Facts, Message, MessageId, SmolStr, State};

use crate::metrics::Name;
use crate::{Hub, HubError};

/// One call looks at this many unfinished messages, so that a long scan never holds up a shard.
const SCAN_MESSAGES_MAX: usize = 2048;

impl Hub {
    /// Stores a message as Received, with no verdict; `intake` is ignored. Optional, and for a
    /// message that takes long to arrive. It must be followed by `admit` under the same ID.
    pub async fn begin(&self, submission: Submission) -> Result<(), HubError> {
        Ok(self
            .with(submission.id, async move |shard| shard.node.begin(submission).await)
            .await??)
    }

    /// When this returns `Stored`, the message and its deliveries are durable.
    pub async fn admit(&self, submission: Submission) -> Result<Admission, HubError> {
        let (id, direction, intake) =
            (submission.id, submission.facts.direction, submission.intake);
        let admission =
            self.with(id, async move |shard| shard.node.admit(submission).await).await??;
        let outcome = match (&admission, intake) {
            (Admission::PushedBack { .. }, _) => "pushed_back",
            (Admission::Repeat { .. }, _) => "repeat",
            (_, Intake::Accept) => "accepted",
            (_, Intake::Refuse) => "refused",
            (_, Intake::Fail) => "failed",
            (_, Intake::UnmatchedReceipt) => "unmatched_receipt",
        };
        let name = |text| Name(SmolStr::new_static(text));
        let labels = [("direction", name(direction.name())), ("outcome", name(outcome))];
        self.metrics().intake.get_or_create(&labels).inc();
        let shard = Name(smol_str::format_smolstr!("{}", id.shard(self.shards())));
        self.metrics().shard_intake.get_or_create(&[("shard", shard)]).inc();
        Ok(admission)
    }

    /// Removes the blobs of a submission that came back and will not be submitted again.
    pub async fn abandon(&self, submission: Submission) {
        // If the hub is stopping, the next start sweeps them up.
        let _ = self.with(submission.id, async move |shard| shard.node.abandon(&submission)).await;
    }

    /// Stores a corrected copy, whose ID is from [`Hub::new_id_beside`], in the original's place.
    pub async fn replace(
        &self,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), HubError> {
        Ok(self
            .with(original, async move |shard| shard.node.replace(original, copy, confirm).await)
            .await??)
    }

    /// Also finds an unmatched receipt; such a record has no status.
    pub async fn message(&self, id: MessageId) -> Result<Option<Message>, HubError> {
        Ok(self.with(id, async move |shard| shard.node.message(id).await).await??)
    }

    /// As [`Hub::message`], without the history.
    pub async fn state_and_facts(&self, id: MessageId) -> Result<Option<(State, Facts)>, HubError> {
        Ok(self.with(id, async move |shard| shard.node.state_and_facts(id).await).await??)
    }

    /// The rules that the shards decide by now, for a [`consign_core::Trial`].
    pub fn rules(&self) -> std::sync::Arc<dyn Rules + Send + Sync> {
        self.0.view.load_full()
    }

    /// Says whether the action changed anything, or in a dry run would.
    pub async fn act(&self, id: MessageId, order: Order) -> Result<bool, HubError> {
        Ok(self.with(id, async move |shard| shard.node.act(id, &order).await).await??)
    }

    /// Applies an asynchronous receipt. It is durable when this returns.
    pub async fn receipt(
        &self,
        delivery: DeliveryId,
        report: ReceiptReport,
        user: Option<SmolStr>,
    ) -> Result<(), HubError> {
        let work = async move |shard: std::rc::Rc<crate::Shard>| {
            shard.node.receipt(delivery, &report, user).await
        };
        Ok(self.with(delivery.message, work).await??)
    }

    /// One piece of a shard's unfinished messages, oldest first: those wanted, and the `after` for
    /// the next piece, which is `None` at the end. Errors that need a person, messages that are not
    /// routed or have no verdict, and unmatched receipts are all unfinished.
    pub async fn unfinished(
        &self,
        shard: usize,
        after: Option<MessageId>,
        is_wanted: impl Fn(&State) -> bool + Send + 'static,
    ) -> Result<(Vec<UnfinishedMessage>, Option<MessageId>), HubError> {
        self.on(shard, async move |shard| {
            shard.node.unfinished(after, SCAN_MESSAGES_MAX, is_wanted).await
        })
        .await
    }
}
