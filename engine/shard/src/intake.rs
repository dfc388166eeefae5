//! Takes messages in: the Received record, repeats, push-back, and corrected copies.

use consign_log::{Disk, LogError};
use consign_model::{Facts, Message, MessageId, QueueKey, SmolStr};

use crate::edit::Tickets;
use crate::{Host, ShardEngine, ShardError};
use consign_core::{Admission, Draft, PushBack, Rejection, Submission};

enum Tried {
    Stored(Option<Box<Message>>),
    NeedsTickets { again: Box<Submission>, queues: Vec<QueueKey>, group: SmolStr },
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Stores a message as Received. Its source must later admit or abandon it.
    pub async fn begin(&self, submission: Submission) -> Result<(), ShardError> {
        self.wait_for_room().await;
        self.check_is_new(submission.id).await?;
        self.receiving.borrow_mut().insert(submission.id);
        let rules = self.host.rules();
        let mut draft =
            Draft::new(submission.id, submission.first_state(), &*rules, self.host.now());
        draft.user = submission.user;
        submission.events.into_iter().for_each(|event| draft.record(event));
        draft.new_facts = Some(submission.facts);
        self.store(draft, None);
        self.durable().await;
        Ok(())
    }

    /// Storing under an ID that is taken would overwrite an acknowledged message.
    async fn check_is_new(&self, id: MessageId) -> Result<(), ShardError> {
        if self.head(id).await?.is_some() {
            let text = format!("the ID {id} is taken, since the clock was set back; send it again");
            return Err(Rejection::Conflict(text).into());
        }
        Ok(())
    }

    /// Removes the blobs of a submission that was not stored.
    pub fn abandon(&self, submission: &Submission) {
        self.receiving.borrow_mut().remove(&submission.id);
        let blobs = submission.facts.contents().filter_map(consign_model::Content::blob);
        let own = blobs.filter(|blob| blob.message == submission.id);
        own.for_each(|blob| self.blobs.discard(&blob.file_name()));
    }

    pub async fn admit(
        &self,
        submission: impl Into<Box<Submission>>,
    ) -> Result<Admission, ShardError> {
        let submission = submission.into();
        let (id, mut tickets) = (submission.id, Tickets::new());
        let admission = self.admit_with(submission, &mut tickets).await;
        self.return_tickets(id, tickets);
        if matches!(admission, Ok(Admission::Stored(_)) | Err(_)) {
            self.receiving.borrow_mut().remove(&id);
        }
        // Also for a repeat: its original may not be durable yet.
        self.durable().await;
        admission
    }

    async fn admit_with(
        &self,
        mut submission: Box<Submission>,
        tickets: &mut Tickets,
    ) -> Result<Admission, ShardError> {
        let (id, mut full, mut other_key) = (submission.id, submission.pushed_back_by(), None);
        if !self.receiving.borrow().contains(&id) {
            self.check_is_new(id).await?;
        }
        loop {
            self.wait_for_room().await;
            if let Some(original) = self.key_holder(&submission).filter(|&id| Some(id) != other_key)
            {
                match Box::pin(self.original(original)).await? {
                    Some(facts) if facts.repeat_key == submission.facts.repeat_key => {
                        let facts = Box::new(facts);
                        return Ok(Admission::Repeat { original, facts, submission });
                    }
                    _ => other_key = Some(original),
                }
                continue;
            }
            if let Some(queue) = full {
                return Ok(Admission::PushedBack { queue, submission });
            }
            match self.try_admission(submission, tickets)? {
                Tried::Stored(message) => return Ok(Admission::Stored(message)),
                Tried::NeedsTickets { again, queues, group } => {
                    submission = again;
                    let may_push_back = submission.push_back != PushBack::Never;
                    full = Box::pin(self.reserve(id, queues, group, may_push_back, tickets)).await;
                }
            }
        }
    }

    fn try_admission(
        &self,
        submission: Box<Submission>,
        tickets: &Tickets,
    ) -> Result<Tried, Rejection> {
        let id = submission.id;
        let (previous, state) = match self.find_live(id) {
            Some(received) => (Some(received.location), received.state),
            None => (None, submission.first_state()),
        };
        let rules = self.host.rules();
        let mut draft = Draft::new(id, state, &*rules, self.host.now());
        draft.user = submission.user.clone();
        draft.tickets = tickets;
        draft.admit(&submission)?;
        if !draft.tickets_wanted.is_empty() {
            return Ok(Tried::NeedsTickets {
                again: submission,
                queues: draft.tickets_wanted,
                group: draft.state.group,
            });
        }
        let claims = self.claim_with_spare_credits(&mut draft);
        let history = (submission.wants_message && previous.is_none()).then(|| draft.lines.clone());
        draft.new_facts = Some(submission.facts);
        let facts = self.store(draft, previous);
        let message = history.and_then(|history| {
            let (facts, state) = (facts.as_deref()?.clone(), self.find_live(id)?.state);
            Some(Box::new(Message { id, facts, state, history }))
        });
        self.start_all(claims, facts);
        Ok(Tried::Stored(message))
    }

    fn key_holder(&self, submission: &Submission) -> Option<MessageId> {
        if !submission.takes_key() {
            return None;
        }
        let window_start = self.host.now() - self.host.rules().repeat_window();
        self.table.borrow().keys.holder(submission.id.hash, window_start)
    }

    /// The facts of a message that holds a key, with its receipt read in.
    async fn original(&self, id: MessageId) -> Result<Option<Facts>, LogError> {
        let read = async |head| {
            let Message { mut facts, .. } = self.journal.read_message(head).await?;
            if let Some(consign_model::Content::Inline { key, len }) = facts.receipt {
                let bytes = self.journal.read_inline(key, len).await?;
                facts.receipt = Some(consign_model::Content::InMemory(bytes));
            }
            Ok(facts)
        };
        self.read_stable(id, read).await
    }

    /// Stores a corrected copy, which takes over the original's unfinished deliveries and their
    /// places in line. The copy's ID has the original's hash, so one commit covers both.
    pub async fn replace(
        &self,
        original: MessageId,
        copy: Submission,
        confirm: bool,
    ) -> Result<(), ShardError> {
        self.check_is_new(copy.id).await?;
        let decide = |draft: &mut Draft| {
            draft.user = copy.user.clone();
            draft.replace(&copy, confirm)
        };
        self.edit_for(original, copy.id, true, decide).await
    }
}
