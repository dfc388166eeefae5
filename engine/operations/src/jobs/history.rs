//! The history lines by which a job knows which steps it has taken.

use consign_hub::{Hub, HubError, Rejection};
use consign_model::{Event, Message, MessageId};

use super::step::{Step, StepOptions};

/// A message that keeps changing is read this often before it is skipped.
const TRIES_MAX: usize = 10;

/// One step of a job on one message.
pub(super) struct NotedStep<'a> {
    hub: &'a Hub,
    id: MessageId,
    step: &'a Step,
    note: String,
}

impl<'a> NotedStep<'a> {
    /// `index` is the step's place among those of the message.
    pub fn new(hub: &'a Hub, job: &str, id: MessageId, step: &'a Step, index: usize) -> Self {
        // A running job looks for this line, so the wording must stay.
        let note = match index {
            0 => format!("part of job {job}"),
            _ => format!("part of job {job}, step {}", index + 1),
        };
        NotedStep { hub, id, step, note }
    }

    pub async fn was_taken(&self) -> Result<bool, HubError> {
        Ok(match self.hub.message(self.id).await? {
            Some(message) => self.is_noted_in(&message),
            None => self.step.removes(),
        })
    }

    fn is_noted_in(&self, message: &Message) -> bool {
        let is_own = |event: &Event| matches!(event, Event::Note { text } if **text == self.note);
        message.history.iter().any(|line| is_own(&line.event))
    }

    /// With a `revision`, a message at any other is refused.
    pub async fn take(
        &self,
        options: &StepOptions,
        revision: Option<u32>,
    ) -> Result<bool, HubError> {
        self.step.take(self.hub, self.id, options, revision, Some(self.note.clone())).await
    }

    /// As [`NotedStep::take`], and safe while another node takes the same step.
    ///
    /// A node can freeze just after it has checked that it owns the job, and go on when another has
    /// taken over. So the step always names a revision that is known to lack its line: `planned`,
    /// from before the job began, or else one that has just been read.
    pub async fn take_once(
        &self,
        options: &StepOptions,
        planned: u32,
        must_be_unchanged: bool,
    ) -> Result<bool, HubError> {
        let mut revision = planned;
        for _ in 0..TRIES_MAX {
            match self.take(options, Some(revision)).await {
                Err(HubError::Rejected(Rejection::Changed)) => {}
                result => return result,
            }
            match self.hub.message(self.id).await? {
                Some(message) if self.is_noted_in(&message) => return Ok(true),
                Some(message) if !must_be_unchanged => revision = message.state.revision,
                _ => break,
            }
        }
        Err(Rejection::Changed.into())
    }
}
