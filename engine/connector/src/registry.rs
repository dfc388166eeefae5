//! What a kind of source or target implements, and the list of the kinds that a hub has.

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use consign_config::{Kinds, Source, SourceSettings, Target, TargetSettings};
use consign_core::AttemptReport;
use consign_model::SmolStr;
use futures_lite::future::BoxedLocal;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::attempt::Attempt;
use crate::attempt_error::AttemptError;
use crate::shard::Shard;

/// A kind of target. Each shard opens one for each target of the kind, stopped or not. It is closed
/// by being dropped, once the target has changed or gone and its last attempt has ended.
#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait TargetConnector: Sized + 'static {
    /// The value of `type` in the configuration.
    const TYPE: &'static str;
    type Settings: TargetSettings + DeserializeOwned + JsonSchema;

    /// It must not wait, so connect in the first attempt.
    fn open(shard: &Rc<Shard>, name: &SmolStr, settings: &Self::Settings) -> Self;

    /// Attempts at different deliveries run at the same time, up to the target's `concurrency`. The
    /// future is run to its end, so it must bound its own waits.
    async fn attempt(&self, attempt: &Attempt) -> Result<AttemptReport, AttemptError>;
}

/// A kind of source. One that listens is started on every shard, and any other on one shard.
///
/// It hands each message to [`Engine::admit`](consign_hub::Engine::admit), and answers its sender or
/// removes its file only after that has returned.
#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait SourceConnector: Sized + 'static {
    /// The value of `type` in the configuration.
    const TYPE: &'static str;
    type Settings: SourceSettings + DeserializeOwned + JsonSchema;

    /// The error names the cause and the remedy. The hub tries again every few seconds.
    async fn start(
        shard: Rc<Shard>,
        name: SmolStr,
        settings: &Self::Settings,
    ) -> Result<Self, String>;

    /// For what each node of a cluster must do for a source that should run, whether or not it runs
    /// there, such as checking that its folder is shared. That lasts until the result is dropped.
    /// It is called on one shard, and must not wait.
    fn watch(_shard: &Shard, _name: &SmolStr, _settings: &Self::Settings) -> Option<Box<dyn Any>> {
        None
    }

    /// Goes on under this name and these settings, if it can do that without a stop. Otherwise it is
    /// stopped on all shards, and then started again.
    fn reconfigure(&self, _name: &SmolStr, _settings: &Self::Settings) -> bool {
        false
    }

    /// Takes no new work, and finishes what is in flight within `grace`.
    async fn stop(self, grace: Duration);
}

type AttemptFuture<'a> =
    std::pin::Pin<Box<dyn Future<Output = Result<AttemptReport, AttemptError>> + 'a>>;

/// Makes one attempt to post an asynchronous receipt that we owe: `facts.receipt`, to the partner.
pub type ReceiptPoster = for<'a> fn(&'a Attempt) -> AttemptFuture<'a>;

/// A [`TargetConnector`] of any type.
pub(crate) trait OpenTarget {
    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> AttemptFuture<'a>;
}

impl<C: TargetConnector> OpenTarget for C {
    fn attempt<'a>(&'a self, attempt: &'a Attempt) -> AttemptFuture<'a> {
        Box::pin(TargetConnector::attempt(self, attempt))
    }
}

/// A [`SourceConnector`] of any type.
pub(crate) trait RunningSource {
    fn reconfigure(&self, source: &Source) -> bool;
    fn stop(self: Box<Self>, grace: Duration) -> BoxedLocal<()>;
}

impl<C: SourceConnector> RunningSource for C {
    fn reconfigure(&self, source: &Source) -> bool {
        source.settings.get().is_some_and(|settings| C::reconfigure(self, &source.name, settings))
    }

    fn stop(self: Box<Self>, grace: Duration) -> BoxedLocal<()> {
        Box::pin(C::stop(*self, grace))
    }
}

type OpenFn = fn(&Rc<Shard>, &Target) -> Option<Rc<dyn OpenTarget>>;
type WatchFn = fn(&Shard, &Source) -> Option<Box<dyn Any>>;
type StartFn = fn(Rc<Shard>, Source) -> BoxedLocal<Result<Box<dyn RunningSource>, String>>;

#[derive(Clone, Default)]
pub struct Registry {
    kinds: Kinds,
    pub(crate) targets: BTreeMap<&'static str, OpenFn>,
    pub(crate) sources: BTreeMap<&'static str, StartFn>,
    pub(crate) watchers: BTreeMap<&'static str, WatchFn>,
    pub(crate) receipt_poster: Option<ReceiptPoster>,
}

impl Registry {
    /// What a configuration for these connectors is read with.
    pub fn kinds(&self) -> &Kinds {
        &self.kinds
    }

    pub fn add_target<C: TargetConnector>(&mut self) {
        self.kinds.add_target::<C::Settings>(C::TYPE);
        self.targets.insert(C::TYPE, |shard, target| {
            Some(Rc::new(C::open(shard, &target.name, target.settings.get()?)))
        });
    }

    pub fn add_source<C: SourceConnector>(&mut self) {
        self.kinds.add_source::<C::Settings>(C::TYPE);
        self.watchers
            .insert(C::TYPE, |shard, source| C::watch(shard, &source.name, source.settings.get()?));
        self.sources.insert(C::TYPE, |shard, source| {
            Box::pin(async move {
                let settings = source.settings.get().ok_or_else(|| unknown_kind(C::TYPE))?;
                Ok(Box::new(C::start(shard, source.name.clone(), settings).await?) as _)
            })
        });
    }

    pub fn set_receipt_poster(&mut self, poster: ReceiptPoster) {
        self.receipt_poster = Some(poster);
    }
}

pub(crate) fn unknown_kind(kind: &str) -> String {
    format!("this hub has no connector of type {kind}")
}
