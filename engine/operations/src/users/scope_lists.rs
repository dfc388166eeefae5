//! Checks the `partners` and `mailboxes` that an admin gives a user or a token.

use std::collections::BTreeSet;

use consign_answers::Role;

use crate::Operations;
use crate::error::Error;

const ENTRIES_MAX: usize = 1000;

type Entries = Option<Vec<String>>;

/// Sorted, and each once. An empty list is refused, since it might be taken for no limit.
fn checked(
    key: &str,
    list: Entries,
    check: impl Fn(&str) -> Result<(), String>,
) -> Result<Entries, Error> {
    let Some(list) = list else { return Ok(None) };
    if !(1..=ENTRIES_MAX).contains(&list.len()) {
        let message =
            format_args!("must have from 1 to {ENTRIES_MAX} entries; for no limit, make it null");
        return Err(Error::in_field(key, message));
    }
    let entries = BTreeSet::from_iter(list.iter().map(|entry| entry.trim().to_owned()));
    let sound = entries.iter().try_for_each(|entry| check(entry));
    sound.map_err(|cause| Error::in_field(key, format_args!("is refused: {cause}")))?;
    Ok(Some(entries.into_iter().collect()))
}

pub(super) fn checked_partners(ops: &Operations, list: Entries) -> Result<Entries, Error> {
    let config = ops.hub.config();
    checked("partners", list, |entry| config.check_scope_entry(entry))
}

pub(super) fn checked_mailboxes(ops: &Operations, list: Entries) -> Result<Entries, Error> {
    checked("mailboxes", list, |name| ops.hub.check_mailbox(name).map_err(|it| it.to_string()))
}

/// An admin could lift the limit, and metrics cannot be narrowed.
pub(super) fn check_role(role: Role, is_limited: bool) -> Result<(), Error> {
    match role {
        Role::Admin | Role::Metrics if is_limited => Err(Error::in_field(
            "role",
            "must be viewer or operator, since only those can be limited to partners or mailboxes",
        )),
        _ => Ok(()),
    }
}

/// For the audit list.
pub(super) fn describe(key: &str, list: &Entries) -> Option<String> {
    list.as_ref().map(|entries| format!("{key}: {}", entries.join(", ")))
}
