//! The rule by which nodes show that a path leads each of them to the same folder.
//!
//! The first node writes a hidden marker file with a random token in its name, and then registers
//! the token. Another node shares the folder once it has seen that file.

use std::collections::BTreeSet;

use consign_control::{Collection, Control, ControlError};
use consign_model::SmolStr;
use serde::{Deserialize, Serialize};

/// A folder, as its connector reaches it. All of this blocks.
pub trait MarkedFolder {
    type Error;

    /// Text that nobody can guess, and that fits in a file's name.
    fn new_token(&self) -> String;

    /// False also if the folder is missing.
    fn has_marker(&self, name: &str) -> Result<bool, Self::Error>;

    /// Makes an empty file, durably. It must fail where the folder's share is not mounted.
    fn write_marker(&self, name: &str, may_create_folder: bool) -> Result<(), Self::Error>;

    /// One that stays is only litter.
    fn remove_marker(&self, name: &str);

    /// Runs a call to the control store. If it is slow, the folder must not be reported as hung.
    fn wait_for_store<T>(&self, call: impl FnOnce() -> T) -> T;
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FolderRecord {
    /// `None` until a node has registered the folder.
    pub token: Option<String>,
    /// The nodes that have seen the marker.
    pub seen_by: BTreeSet<SmolStr>,
    /// The nodes that have yet to forget the folder's mount point, which each keeps for itself.
    pub must_forget_mount: BTreeSet<SmolStr>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict<E> {
    /// With the token.
    Shared(String),
    /// No node has registered the folder, and this one cannot.
    CannotRegister(E),
    CannotLook(E),
    /// With the nodes that have seen the marker.
    NotShared(BTreeSet<SmolStr>),
}

fn marker_name(token: &str) -> String {
    format!(".consign.shared.{token}")
}

/// A node that has seen the marker once is not asked again, so a share that hangs cannot exclude it.
pub(super) fn judge<F: MarkedFolder>(
    control: &Control,
    key: &str,
    node: &str,
    folder: &F,
) -> Result<Verdict<F::Error>, ControlError> {
    let witness = |token: &str, may_register| {
        folder.wait_for_store(|| add_witness(control, key, node, token, may_register))
    };
    let stored = folder.wait_for_store(|| control.get(Collection::Folders, key))?;
    let mut record: FolderRecord = stored.unwrap_or_default();
    if record.token.is_none() {
        // The marker comes first, so that no node can read a token whose marker is yet to come.
        let token = folder.new_token();
        if let Err(error) = folder.write_marker(&marker_name(&token), true) {
            return Ok(Verdict::CannotRegister(error));
        }
        // After an error the token may be stored, so the marker stays.
        record = witness(&token, true)?;
        if record.token.as_ref() != Some(&token) {
            folder.remove_marker(&marker_name(&token));
        }
    }
    if let Some(token) = record.token.clone().filter(|_| !record.seen_by.contains(node)) {
        match folder.has_marker(&marker_name(&token)) {
            Ok(true) => record = witness(&token, false)?,
            Ok(false) => {}
            Err(error) => return Ok(Verdict::CannotLook(error)),
        }
    }
    Ok(match record.token {
        Some(token) if record.seen_by.contains(node) => Verdict::Shared(token),
        _ => Verdict::NotShared(record.seen_by),
    })
}

/// Counts the node only if `token` is the registered one. Returns the record as it is then.
fn add_witness(
    control: &Control,
    key: &str,
    node: &str,
    token: &str,
    may_register: bool,
) -> Result<FolderRecord, ControlError> {
    control.update(Collection::Folders, key, |record: &mut FolderRecord| {
        if may_register {
            record.token.get_or_insert_with(|| token.to_owned());
        }
        if record.token.as_deref() == Some(token) {
            record.seen_by.insert(node.into());
        }
        Ok(record.clone())
    })
}

/// For a node that has seen the marker: writes it again if a consumer has removed it, since a node
/// that joins later needs it. A folder that is gone or cannot be written to is reported by its work.
pub(super) fn restore(folder: &impl MarkedFolder, token: &str) {
    let name = marker_name(token);
    if matches!(folder.has_marker(&name), Ok(false)) {
        let _ = folder.write_marker(&name, false);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::sync::Arc;

    use consign_control::SqliteStore;

    use super::*;

    #[derive(Default)]
    struct Share {
        label: &'static str,
        names: RefCell<BTreeSet<String>>,
        tokens_given: Cell<u32>,
        is_unmounted: Cell<bool>,
        /// Runs once, just after a marker is written.
        after_write: Cell<Option<Box<dyn FnOnce()>>>,
    }

    impl Share {
        fn new(label: &'static str) -> Share {
            Share { label, ..Share::default() }
        }

        fn mounted(&self) -> Result<(), &'static str> {
            if self.is_unmounted.get() { Err("not mounted") } else { Ok(()) }
        }
    }

    impl MarkedFolder for Share {
        type Error = &'static str;

        fn new_token(&self) -> String {
            self.tokens_given.set(self.tokens_given.get() + 1);
            format!("{}{}", self.label, self.tokens_given.get())
        }

        fn has_marker(&self, name: &str) -> Result<bool, Self::Error> {
            self.mounted().map(|()| self.names.borrow().contains(name))
        }

        fn write_marker(&self, name: &str, _: bool) -> Result<(), Self::Error> {
            self.mounted()?;
            self.names.borrow_mut().insert(name.into());
            if let Some(after_write) = self.after_write.take() {
                after_write();
            }
            Ok(())
        }

        fn remove_marker(&self, name: &str) {
            self.names.borrow_mut().remove(name);
        }

        fn wait_for_store<T>(&self, call: impl FnOnce() -> T) -> T {
            call()
        }
    }

    fn control() -> (Control, tempfile::TempDir) {
        let directory = tempfile::tempdir().unwrap();
        (Control::new(Arc::new(SqliteStore::open(directory.path()).unwrap())), directory)
    }

    fn verdict(control: &Control, node: &str, share: &Share) -> Verdict<&'static str> {
        judge(control, "inbox", node, share).unwrap()
    }

    fn seen_by(nodes: &[&str]) -> Verdict<&'static str> {
        Verdict::NotShared(nodes.iter().map(SmolStr::new).collect())
    }

    #[test]
    fn only_a_node_that_sees_the_first_ones_marker_shares_the_folder() {
        let (control, _directory) = control();
        let (share, local) = (Share::new("share"), Share::new("local"));
        assert_eq!(verdict(&control, "a", &share), Verdict::Shared("share1".into()));
        assert_eq!(verdict(&control, "b", &share), Verdict::Shared("share1".into()));
        assert_eq!(verdict(&control, "c", &local), seen_by(&["a", "b"]));
        assert!(local.names.borrow().is_empty());
        assert_eq!(verdict(&control, "c", &share), Verdict::Shared("share1".into()));
    }

    #[test]
    fn a_removed_marker_excludes_only_newcomers_and_only_until_it_is_restored() {
        let (control, _directory) = control();
        let share = Share::new("share");
        verdict(&control, "a", &share);
        share.names.borrow_mut().clear();
        assert_eq!(verdict(&control, "a", &share), Verdict::Shared("share1".into()));
        assert_eq!(verdict(&control, "b", &share), seen_by(&["a"]));
        restore(&share, "share1");
        assert_eq!(verdict(&control, "b", &share), Verdict::Shared("share1".into()));
    }

    #[test]
    fn a_node_without_its_share_registers_nothing() {
        let (control, _directory) = control();
        let (share, missing) = (Share::new("share"), Share::new("missing"));
        missing.is_unmounted.set(true);
        assert_eq!(verdict(&control, "a", &missing), Verdict::CannotRegister("not mounted"));
        assert_eq!(verdict(&control, "b", &share), Verdict::Shared("share1".into()));
        assert_eq!(verdict(&control, "a", &missing), Verdict::CannotLook("not mounted"));
    }

    #[test]
    fn the_loser_of_a_race_to_register_removes_its_marker() {
        let (control, _directory) = control();
        let (slow, other) = (Share::new("slow"), control.clone());
        slow.after_write
            .set(Some(Box::new(move || _ = verdict(&other, "b", &Share::new("quick")))));
        assert_eq!(verdict(&control, "a", &slow), seen_by(&["b"]));
        assert!(slow.names.borrow().is_empty());
    }
}
