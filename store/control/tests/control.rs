//! The control store on real files.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::fs;
use std::path::Path;
use std::sync::Arc;

use consign_control::Collection::{Accounts, JobPlans, Jobs, Notices, Switches};
use consign_control::{
    AuditKind, AuditRecord, Control, ControlError, ControlStore, FILE_NAME, ONLY, SqliteStore,
    has_format_1_files, import_format_1,
};
use consign_model::Time;
use serde_json::{Value, json};

fn open(directory: &Path) -> Control {
    Control::new(Arc::new(SqliteStore::open(directory).unwrap()))
}

fn audit_record(subject: String) -> AuditRecord {
    AuditRecord {
        at: Time(1),
        address: "2001:db8::1".parse().ok(),
        details: vec!["a".into()],
        ..AuditRecord::new(AuditKind::Change, "ann", "config_changed", &subject)
    }
}

fn audit_line(number: u64) -> String {
    let line = json!({ "number": number, "at": "2026-03-14T12:00:00.000Z", "user": "ann", "action": "user_added", "subject": "bo", "details": [] });
    format!("{line}\n")
}

#[test]
fn two_openers_lose_no_update_and_see_each_others_versions() {
    let directory = tempfile::tempdir().unwrap();
    let (first, second) = (open(directory.path()), open(directory.path()));
    let add_one = |control: &Control| {
        control.update(Accounts, ONLY, |count: &mut u32| {
            *count += 1;
            Ok::<_, ControlError>(())
        })
    };
    std::thread::scope(|scope| {
        for control in [&first, &second] {
            scope.spawn(|| (0..50).for_each(|_| add_one(control).unwrap()));
        }
    });
    assert_eq!(first.get(Accounts, ONLY).unwrap(), Some(100));

    let version = || first.store().version(Accounts, ONLY).unwrap();
    let before = version();
    let refused = second.update(Accounts, ONLY, |count: &mut u32| {
        *count = 0;
        Err::<(), _>(ControlError("refused".into()))
    });
    assert!(refused.is_err() && version() == before);
    second.remove(Accounts, ONLY).unwrap();
    add_one(&second).unwrap();
    assert!(version() > before);
}

#[test]
fn the_audit_list_keeps_its_oldest_entries() {
    let directory = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(directory.path()).unwrap();
    // Format 1 kept 4 MiB at most.
    let record = audit_record("x".repeat(100_000));
    (0..60).for_each(|_| store.add_to_audit(std::slice::from_ref(&record)).unwrap());
    assert_eq!(store.audit(None, Some(3), 10).unwrap(), [(2, record.clone()), (1, record.clone())]);
    assert_eq!(store.audit(None, None, 1).unwrap(), [(60, record)]);
}

#[test]
fn an_export_has_the_accounts_and_the_audit_list_but_no_job() {
    let (directory, restored) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let store = Arc::new(SqliteStore::open(directory.path()).unwrap());
    for collection in [Accounts, Jobs, JobPlans] {
        Control::new(store.clone()).put(collection, ONLY, &7).unwrap();
    }
    store.add_to_audit(&[audit_record("hub".into())]).unwrap();
    fs::write(restored.path().join(FILE_NAME), store.export().unwrap()).unwrap();
    let copy = open(restored.path());
    let values = [Accounts, Jobs, JobPlans].map(|collection| copy.get(collection, ONLY).unwrap());
    assert_eq!(values, [Some(7), None, None]);
    assert_eq!(copy.store().audit(None, None, 9).unwrap(), [(1, audit_record("hub".into()))]);
}

#[test]
fn format_1_is_imported_whole_even_if_a_crash_makes_that_happen_twice() {
    let directory = tempfile::tempdir().unwrap();
    let store = Arc::new(SqliteStore::open(directory.path()).unwrap());
    for _ in 0..2 {
        for (name, content) in [
            ("users.json", r#"{"users": {"ann": 1}}"#.to_owned()),
            ("services.json", r#"{"inbox": false}"#.to_owned()),
            ("notices.json", "{ damaged".to_owned()),
            ("audit.old.jsonl", audit_line(8) + "{\"number\":9"),
            ("audit.jsonl", audit_line(9)),
        ] {
            fs::write(directory.path().join(name), content).unwrap();
        }
        import_format_1(&store, directory.path()).unwrap();
        assert!(!has_format_1_files(directory.path()));
    }
    let record = |collection| Control::new(store.clone()).get::<Value>(collection, ONLY).unwrap();
    assert_eq!(record(Accounts), Some(json!({ "users": { "ann": 1 } })));
    assert_eq!(
        record(Switches),
        Some(json!({ "sources": { "inbox": false }, "targets": { "inbox": false } }))
    );
    assert_eq!(record(Notices), None);
    store.add_to_audit(&[audit_record("hub".into())]).unwrap();
    let audit = store.audit(None, None, 9).unwrap();
    assert_eq!(Vec::from_iter(audit.iter().map(|(number, _)| *number)), [10, 9, 8]);
    assert_eq!(audit[2].1.at.to_string(), "2026-03-14T12:00:00.000Z");
}

#[test]
fn damaged_users_of_format_1_stop_the_import_and_every_file_stays() {
    let directory = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(directory.path()).unwrap();
    fs::write(directory.path().join("users.json"), "{").unwrap();
    fs::write(directory.path().join("audit.jsonl"), audit_line(1)).unwrap();
    let error = import_format_1(&store, directory.path()).unwrap_err().to_string();
    assert!(error.contains("users.json") && error.contains("move it away"), "{error}");
    assert!(directory.path().join("audit.jsonl").exists());
    assert_eq!(store.audit(None, None, 9).unwrap(), []);
}

#[test]
fn retention_removes_only_old_entries_of_its_kind_and_frees_no_number() {
    let directory = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(directory.path()).unwrap();
    let entry = |kind, at| AuditRecord { kind, at: Time(at), ..audit_record("hub".into()) };
    let (change, read) = (AuditKind::Change, AuditKind::Read);
    let entries = [entry(change, 1), entry(read, 1), entry(read, 9), entry(read, 2)];
    store.add_to_audit(&entries).unwrap();
    assert_eq!(store.remove_from_audit(read, Time(5), 1).unwrap(), 1);
    assert_eq!(store.remove_from_audit(read, Time(5), 10).unwrap(), 1);
    store.add_to_audit(&[entry(read, 10)]).unwrap();
    let numbers = |kind| Vec::from_iter(store.audit(kind, None, 9).unwrap().iter().map(|it| it.0));
    assert_eq!((numbers(None), numbers(Some(read))), (vec![5, 3, 1], vec![5, 3]));
}
