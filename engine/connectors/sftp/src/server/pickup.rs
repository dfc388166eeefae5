//! A delivery in a mailbox as the files that its partner downloads and deletes.
//!
//! Each document is a file. How far each has come is in the delivery's resume state, one byte for
//! each, so it is the same on every node and after a restart.

use consign_config::QueueKind;
use consign_hub::{Action, ActionRequest, Hub, HubError, Pickup, Rejection};
use consign_model::{
    Content, Delivery, DeliveryId, Facts, MessageId, Resume, SmolStr, Stage, State,
};

use super::login::Login;
use super::refusal::Refusal;

const RESUME_KIND: &str = "sftp-server";
/// Other changes to the message, such as by its other deliveries, make a step start again.
const TRIES_MAX: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    Waiting = 0,
    /// Its last byte has been asked for.
    Downloaded = 1,
    Deleted = 2,
}

/// One document of a delivery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct FileId {
    pub delivery: DeliveryId,
    pub document: usize,
}

/// The part of a mailbox that is for one partner.
#[derive(Clone)]
pub(super) struct Mailbox {
    pub hub: Hub,
    pub target: SmolStr,
    pub stage: Stage,
    pub login: Login,
}

pub(super) fn progress_of(delivery: &Delivery, document: usize) -> Progress {
    let resume = delivery.resume().filter(|resume| resume.kind == RESUME_KIND);
    match resume.and_then(|resume| resume.bytes.get(document)) {
        Some(1) => Progress::Downloaded,
        Some(2) => Progress::Deleted,
        _ => Progress::Waiting,
    }
}

impl Mailbox {
    /// `None` unless the message is for this partner.
    pub async fn message(&self, id: MessageId) -> Result<Option<(State, Facts)>, HubError> {
        let found = self.hub.state_and_facts(id).await?;
        Ok(found.filter(|(_, facts)| facts.to == self.login.partner))
    }

    pub fn is_sequential(&self) -> bool {
        self.hub
            .config()
            .targets
            .get(&self.target)
            .is_some_and(|it| it.queue == QueueKind::Sequential)
    }

    fn holds(&self, delivery: &Delivery) -> bool {
        delivery.queue.is_of(&self.target) && !delivery.is_finished()
    }

    /// Whether an application's claim could have it now, were it the next in line.
    pub async fn offers(&self, id: MessageId, delivery: &Delivery) -> Result<bool, HubError> {
        use consign_hub::WaitReason::{Claim, Concurrency, Rate};
        Ok(self.holds(delivery)
            && matches!(
                self.hub.wait_reason(id, delivery).await?,
                Some(Claim | Concurrency | Rate)
            ))
    }

    /// `None` if the file is not there, or not any more.
    pub async fn contents(&self, file: FileId) -> Result<Option<Vec<Content>>, HubError> {
        let id = file.delivery.message;
        let Some((state, facts)) = self.message(id).await? else { return Ok(None) };
        let Some(delivery) = self.delivery_of(&state, file) else { return Ok(None) };
        let is_offered = self.offers(id, delivery).await?;
        Ok(facts.stage(self.stage, file.document).filter(|_| is_offered))
    }

    fn delivery_of<'a>(&self, state: &'a State, file: FileId) -> Option<&'a Delivery> {
        let delivery = state.deliveries.get(usize::from(file.delivery.index))?;
        let is_deleted = progress_of(delivery, file.document) == Progress::Deleted;
        (self.holds(delivery) && !is_deleted).then_some(delivery)
    }

    /// Durably records the partner's step. Deleting the last file delivers the message.
    pub async fn advance(&self, file: FileId, name: &str, step: Progress) -> Result<(), Refusal> {
        let id = file.delivery.message;
        for _ in 0..TRIES_MAX {
            let (state, facts) = self.message(id).await?.ok_or_else(Refusal::no_such_file)?;
            let delivery = self.delivery_of(&state, file).ok_or_else(Refusal::no_such_file)?;
            let count = facts.document_count(self.stage);
            let mut all =
                Vec::from_iter((0..count).map(|document| progress_of(delivery, document)));
            let own = all.get_mut(file.document).ok_or_else(Refusal::no_such_file)?;
            match (*own, step) {
                (Progress::Downloaded, Progress::Downloaded) => return Ok(()),
                // `get *` and then `rm *` would otherwise lose what has arrived between the two.
                (Progress::Waiting, Progress::Deleted) => {
                    return Err(Refusal::denied("the file has not been downloaded; do that first"));
                }
                _ => *own = step,
            }
            let request = ActionRequest {
                revision: Some(state.revision),
                ..ActionRequest::new(Action::PickUp(Box::new(self.pickup(file, name, &all))), None)
            };
            match self.hub.act(id, request).await {
                Err(HubError::Rejected(Rejection::Changed)) => {}
                Err(HubError::Rejected(_)) => return Err(Refusal::no_such_file()),
                result => return Ok(result.map(drop)?),
            }
        }
        Err(Refusal::failed("the file is in use; try again"))
    }

    fn pickup(&self, file: FileId, name: &str, all: &[Progress]) -> Pickup {
        let Login { partner, from, .. } = &self.login;
        let step = if all[file.document] == Progress::Deleted { "deleted" } else { "downloaded" };
        let is_done = all.iter().all(|progress| *progress == Progress::Deleted);
        let bytes = all.iter().map(|progress| *progress as u8).collect();
        Pickup {
            target: self.target.clone(),
            delivery: file.delivery.index,
            progress: (!is_done).then(|| Resume { kind: RESUME_KIND.into(), bytes }),
            what: format!("{partner} {step} /out/{name} over SFTP from {from}").into(),
        }
    }
}
