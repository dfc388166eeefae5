//! Sources that hand messages in, and an operator who acts on them at random.

use std::rc::Rc;

use consign_core::{
    Action, ActionRequest, Admission, Amendment, Intake, Rejection, Selector, Submission,
};
use consign_model::{AlertKind, Content, INLINE_BYTES_MAX, MessageId, Status};
use consign_shard::ShardError;

use super::model::{BULK, CONFIRMING, NAMING, Sent, is_finished};
use super::world::World;
use crate::harness::{facts, secs};

const ROUTES: [&str; 13] = [
    "as2",
    "as2",
    "as2-b,as2",
    "files",
    "post",
    "files,post",
    "erp",
    "erp",
    "erp>files",
    "as2>files",
    "as2,post>files",
    "new",
    "post,new",
];
const KEYS: u64 = 6;

/// What we answer a partner's message with.
pub fn receipt_for(id: MessageId) -> Vec<u8> {
    id.to_bytes().to_vec()
}

impl World {
    /// A submission that still lacks its content, and that content.
    fn invent(&self, id: MessageId, after: Option<MessageId>) -> (Submission, Rc<[u8]>) {
        let len = match self.executor.number(0..100) {
            0 => self.executor.pick(&[INLINE_BYTES_MAX as u64, 256 << 10, 300_000]),
            1..7 => INLINE_BYTES_MAX as u64 + self.executor.number(1..5000),
            7..20 => self.executor.number(0..12_000),
            _ => self.executor.number(0..500),
        } as usize;
        // The period is prime, so that a misplaced sector shows.
        let bytes: Rc<[u8]> =
            [&id.to_bytes()[..], b"~"].concat().repeat(len / 17 + 1)[..len].into();
        self.model.borrow_mut().send(id, Sent::new(bytes.clone(), after));
        let facts =
            facts(self.executor.pick(&ROUTES), Content::InMemory(vec![]), self.executor.now());
        let mut submission = Submission::new(
            id,
            facts,
            Intake::Accept,
            vec![consign_model::Event::received("received")],
        );
        submission.group = Some(self.executor.pick(&["a", "a", "b"]).into());
        submission.after = after;
        (submission, bytes)
    }

    /// Mostly an unfinished one.
    fn some_message(&self) -> Option<MessageId> {
        let (model, takes_any) = (self.model.borrow(), self.executor.percent(25));
        let known = model.states.iter().filter(|(_, state)| takes_any || !is_finished(state));
        let ids: Vec<_> = known.map(|(&id, _)| id).collect();
        (!ids.is_empty()).then(|| self.executor.pick(&ids))
    }

    pub fn some_key(&self) -> Option<u64> {
        self.executor.percent(40).then(|| self.executor.number(0..KEYS))
    }

    pub async fn submit(self: Rc<Self>) {
        let key = self.some_key();
        let id = self.cluster.new_id(key);
        self.submit_as(id, key).await;
    }

    pub async fn submit_as(self: Rc<Self>, id: MessageId, key: Option<u64>) {
        let _call = self.model.borrow().calls.clone();
        let after = self.some_message().filter(|_| self.executor.percent(15));
        let (node, (mut submission, bytes)) = (self.cluster.node(id), self.invent(id, after));
        if key.is_some() {
            submission.facts.repeat_key = key.map(|key| key.to_string());
            submission.facts.receipt = Some(Content::InMemory(receipt_for(id)));
            submission.owes_receipt_to = self.executor.percent(30).then(|| "acme".into());
        }
        if self.executor.percent(15) {
            node.begin(submission.clone()).await.unwrap();
            self.executor.sleep(self.some_time(secs(60))).await;
        }
        match self.spool(id, &bytes).await {
            Some(content) => submission.facts.parts[0].content = content,
            None => submission.intake = Intake::Fail,
        }
        let mut submission = match node.admit(submission).await.unwrap() {
            Admission::Stored(_) => return self.model.borrow_mut().acknowledge(id),
            Admission::PushedBack { submission, .. } => {
                self.count("push-back");
                return node.abandon(&submission);
            }
            Admission::Repeat { original, facts, submission } => {
                self.count("repeat");
                self.model.borrow().check_original(original, &submission.facts);
                assert_eq!(facts.receipt, Some(Content::InMemory(receipt_for(original))));
                submission
            }
        };
        submission.intake = Intake::Refuse;
        assert!(matches!(node.admit(*submission).await, Ok(Admission::Stored(_))));
        self.model.borrow_mut().acknowledge(id);
    }

    pub async fn correct(self: Rc<Self>) {
        let _call = self.model.borrow().calls.clone();
        let Some(original) = self.some_message() else { return };
        let id = self.cluster.new_id_beside(original);
        let (node, (mut copy, bytes)) = (self.cluster.node(id), self.invent(id, None));
        let Some(content) = self.spool(id, &bytes).await else { return };
        (copy.facts.parts[0].content, copy.facts.original) = (content, Some(original));
        let confirm = self.executor.percent(50);
        copy.user = Some(if confirm { CONFIRMING } else { "admin" }.into());
        self.model.borrow_mut().correct(original, id);
        match node.replace(original, copy.clone(), confirm).await {
            Ok(()) => {
                self.count("corrected copy");
                self.model.borrow_mut().acknowledge(id);
            }
            Err(ShardError::Store(error)) => panic!("{error}"),
            Err(ShardError::Rejected(rejection)) => {
                self.note_rejection(&rejection);
                let is_stored = self.model.borrow().states.contains_key(&id);
                assert!(!is_stored, "the copy {id} was declined, and is stored");
                node.abandon(&copy);
            }
        }
    }

    pub async fn operate(self: Rc<Self>) {
        let (executor, Some(id)) = (&self.executor, self.some_message()) else { return };
        let index = executor.pick(&[0, 0, 0, 1, 2]);
        let which = executor.pick(&[Selector::All, Selector::Named(index)]);
        let action = match executor.number(0..16) {
            0..6 => Action::Redeliver(which),
            6..8 => Action::Discard(which),
            8..10 => {
                let to = executor.pick(&[None, None, Some("as2"), Some("as2-b"), Some("post")]);
                Action::Move { which, to: to.map(Into::into) }
            }
            10 => Action::Redispatch,
            11 => {
                let at = executor.now() + self.some_time(secs(100));
                Action::SetNextAttempt { delivery: index, at }
            }
            12 => {
                Action::Acknowledge { kind: executor.pick(AlertKind::ALL), delivery: Some(index) }
            }
            13 => Action::Amend(Amendment { file_name: Some("x".into()), ..Default::default() }),
            14 => Action::Annotate { text: "seen".into(), details: Default::default() },
            _ => Action::Purge,
        };
        let (confirm, dry_run) = (executor.percent(50), executor.percent(5));
        let user = match action {
            _ if confirm => CONFIRMING,
            Action::Redeliver(Selector::Named(_)) => NAMING,
            _ => "admin",
        };
        let order =
            ActionRequest { confirm, dry_run, ..ActionRequest::new(action, Some(user.into())) };
        self.clone().act(id, order).await;
    }

    /// Chooses the errors, and ends them a while later, when they may be errors no longer.
    pub async fn end_errors_in_bulk(self: Rc<Self>) {
        let (executor, _call) = (&self.executor, self.model.borrow().calls.clone());
        let states = self.model.borrow().states.clone();
        let which =
            executor.pick(&[Selector::All, Selector::All, Selector::Target("files".into())]);
        let action =
            executor.pick(&[Action::Discard(which.clone()), Action::Move { which, to: None }]);
        executor.sleep(self.some_time(secs(60))).await;
        for (id, _) in states.iter().filter(|(_, state)| state.status() == Some(Status::Error)) {
            let order = ActionRequest::new(action.clone(), Some(BULK.into()));
            self.clone().act(*id, ActionRequest { statuses: vec![Status::Error], ..order }).await;
        }
    }

    fn note_rejection(&self, rejection: &Rejection) {
        if matches!(rejection, Rejection::NeedsConfirmation(_)) {
            self.count("second copy prevented");
        }
    }

    pub async fn act(self: Rc<Self>, id: MessageId, order: ActionRequest) {
        let _call = self.model.borrow().calls.clone();
        let revision = || self.model.borrow().states.get(&id).map(|state| state.revision);
        let before = revision();
        match self.cluster.node(id).act(id, &order).await {
            Ok(true) if !order.dry_run => {
                assert_ne!(
                    revision(),
                    before,
                    "{order:?} on {id} was answered before it was durable"
                )
            }
            Err(ShardError::Store(error)) => panic!("{order:?} on {id}: {error}"),
            Err(ShardError::Rejected(rejection)) => self.note_rejection(&rejection),
            Ok(_) => {}
        }
    }
}
