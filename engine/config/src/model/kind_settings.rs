//! The settings of a source or target, whose type only the crate of its kind knows.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

/// Every type that is `Debug + PartialEq + Send + Sync + 'static` has this.
pub trait AnySettings: Any + Debug + Send + Sync {
    fn as_any(&self) -> &dyn Any;
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + Debug + PartialEq + Send + Sync> AnySettings for T {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A kind's name and settings. It dereferences to `S`, the trait of sources or that of targets.
#[derive(Debug)]
pub struct KindSettings<S: ?Sized> {
    kind: &'static str,
    settings: Arc<S>,
}

impl<S: AnySettings + ?Sized> KindSettings<S> {
    pub(crate) fn new(kind: &'static str, settings: Arc<S>) -> Self {
        Self { kind, settings }
    }

    /// The value of `type`.
    pub fn kind(&self) -> &'static str {
        self.kind
    }

    /// The settings, if they are of this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        S::as_any(self).downcast_ref()
    }
}

impl<S: ?Sized> Deref for KindSettings<S> {
    type Target = S;

    fn deref(&self) -> &S {
        &self.settings
    }
}

impl<S: ?Sized> Clone for KindSettings<S> {
    fn clone(&self) -> Self {
        Self { kind: self.kind, settings: self.settings.clone() }
    }
}

impl<S: AnySettings + ?Sized> PartialEq for KindSettings<S> {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && S::equals(self, S::as_any(other))
    }
}

/// Fills the `settings` field while serde reads the keys that all kinds share. The loader replaces
/// it before anyone sees the entry.
#[derive(Debug, PartialEq)]
pub(super) struct Unread;
