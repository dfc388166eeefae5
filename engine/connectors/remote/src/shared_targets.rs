//! Every shard opens each target, and all must share its connections and their limits.

use std::sync::{Arc, Mutex, Weak};

use crate::lock;

/// Each lasts for as long as a shard or an attempt holds it.
pub struct SharedTargets<T>(Mutex<Vec<Weak<T>>>);

impl<T> Default for SharedTargets<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> SharedTargets<T> {
    pub fn find_or_add(&self, is_wanted: impl Fn(&T) -> bool, make: impl FnOnce() -> T) -> Arc<T> {
        let mut targets = lock(&self.0);
        targets.retain(|target| target.strong_count() > 0);
        if let Some(known) = targets.iter().filter_map(Weak::upgrade).find(|it| is_wanted(it)) {
            return known;
        }
        let target = Arc::new(make());
        targets.push(Arc::downgrade(&target));
        target
    }
}
