//! The real world for a shard's node: the clock, the other shards, the workers, the log lines.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use consign_core::{Attempt, Event, Host, Note, Rules};
use consign_log::{DeliveryState, Mark, MessageId, SmolStr, Status, Time};

use crate::Hub;
use crate::metrics::Name;
use crate::signal::Signal;
use crate::view::View;

/// What has been queued, and the signal for the task that takes it.
pub(crate) struct Tray<T> {
    items: RefCell<Vec<T>>,
    signal: Signal,
}

impl<T> Tray<T> {
    fn new() -> Tray<T> {
        Tray { items: RefCell::default(), signal: Signal::default() }
    }

    fn put(&self, item: T) {
        self.items.borrow_mut().push(item);
        self.signal.raise();
    }

    pub async fn take(&self) -> Vec<T> {
        self.signal.wait().await;
        self.items.take()
    }
}

pub(crate) struct ShardHost {
    pub hub: Hub,
    pub shard: usize,
    /// Notes for each shard. They are bounded by the deliveries, each of which has a few at most.
    pub outboxes: Vec<Tray<Note>>,
    /// Bounded by the gates' credits.
    pub attempts: Tray<Attempt>,
    pub wake_at: Cell<Time>,
    pub wake_changed: Signal,
    /// A copy for this thread, so that no decision touches a count that other cores share.
    view: RefCell<(Arc<View>, Rc<View>)>,
}

impl ShardHost {
    pub fn new(hub: Hub, shard: usize) -> ShardHost {
        let view = hub.0.view.load_full();
        ShardHost {
            outboxes: (0..hub.shards()).map(|_| Tray::new()).collect(),
            attempts: Tray::new(),
            wake_at: Cell::default(),
            wake_changed: Signal::default(),
            view: RefCell::new((view.clone(), Rc::new((*view).clone()))),
            hub,
            shard,
        }
    }

    fn count(&self, event: &Event) {
        let metrics = self.hub.metrics();
        for (target, state) in &event.transitions {
            if matches!(state, DeliveryState::Queued | DeliveryState::Delivering) {
                continue;
            }
            let outcome = Name(SmolStr::new_static(state.name()));
            metrics
                .deliveries
                .get_or_create(&[("target", Name(target.clone())), ("outcome", outcome)])
                .inc();
            if *state == DeliveryState::Delivered {
                metrics.delivery_seconds.observe(self.now().since(event.id.time()).as_secs_f64());
            }
        }
    }
}

/// Lets the reactor run. A plain yield would not: it only rotates the ready tasks.
pub(crate) async fn pause() {
    glommio::timer::sleep(Duration::from_micros(1)).await;
}

fn log(event: &Event) {
    use DeliveryState::{Delivering, Failed, Retrying, Stalled};
    let has = |wanted: &[DeliveryState]| {
        event.transitions.iter().any(|(_, state)| wanted.contains(state))
    };
    let is_trouble = has(&[Failed, Retrying, Stalled])
        || matches!(event.status, Some(Status::Refused | Status::NotRouted));
    let is_routine = has(&[Delivering])
        || event.transitions.is_empty() && event.status == Some(Status::InProgress);
    for line in &event.lines {
        let (message_id, user) = (tracing::field::display(event.id), line.user.as_deref());
        if is_trouble {
            tracing::warn!(target: "consign::history", message_id, user, "{}", line.text);
        } else if is_routine && user.is_none() {
            tracing::debug!(target: "consign::history", message_id, "{}", line.text);
        } else {
            tracing::info!(target: "consign::history", message_id, user, "{}", line.text);
        }
    }
}

impl Host for ShardHost {
    fn now(&self) -> Time {
        crate::now()
    }

    fn rules(&self) -> Rc<dyn Rules> {
        let (current, mut own) = (self.hub.0.view.load(), self.view.borrow_mut());
        if !Arc::ptr_eq(&current, &own.0) {
            *own = (current.clone(), Rc::new((**current).clone()));
        }
        own.1.clone()
    }

    fn send(&self, shard: usize, note: Note) {
        self.outboxes[shard].put(note);
    }

    fn start(&self, attempt: Attempt) {
        self.attempts.put(attempt);
    }

    fn wake_by(&self, time: Time) {
        if time < self.wake_at.get() {
            self.wake_at.set(time);
            self.wake_changed.raise();
        }
    }

    fn advance(&self, durable: Mark) {
        self.hub.durable(self.shard).advance(durable);
    }

    fn recovered_up_to(&self, newest: MessageId) {
        self.hub.0.ids.continue_after(newest);
    }

    fn observe(&self, event: Event) {
        self.count(&event);
        log(&event);
    }

    async fn pause(&self) {
        pause().await;
    }
}
