//! Keeps two deliveries from aiming for one name at the same time. A file that is still being written
//! does not show under its name, and some servers would let the second replace the first.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::lock;

#[derive(Default)]
pub struct ReservedNames(Mutex<BTreeSet<String>>);

/// It lasts until it is dropped.
pub struct Reservation<'a> {
    names: &'a ReservedNames,
    name: String,
}

impl ReservedNames {
    /// `None` if it is reserved already.
    pub fn reserve(&self, name: &str) -> Option<Reservation<'_>> {
        let is_new = lock(&self.0).insert(name.to_owned());
        is_new.then(|| Reservation { names: self, name: name.to_owned() })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        lock(&self.names.0).remove(&self.name);
    }
}
