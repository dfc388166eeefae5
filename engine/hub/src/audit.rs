//! Adds to the audit list, and keeps strangers and busy clients from flooding it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use consign_control::{AuditKind, AuditRecord, Control};

use crate::token_bucket::TokenBucket;

const DETAILS_MAX: usize = 100;
/// What a program does all day is recorded once in this time.
const REPEAT_INTERVAL: Duration = Duration::from_mins(10);
const REPEATS_KEPT_MAX: usize = 10_000;
/// Of the failures that anyone can cause, so many are recorded in a row, and then one in each interval.
const STRANGERS_BURST_MAX: u32 = 500;
const STRANGERS_INTERVAL: Duration = Duration::from_secs(10);

/// User, address, action and subject.
type RepeatKey = (String, Option<IpAddr>, String, String);

pub struct Audit {
    control: Control,
    /// Those that the next write takes along. Each has a thread that waits for it.
    waiting: Mutex<Vec<AuditRecord>>,
    writing: Mutex<()>,
    last_recorded: Mutex<HashMap<RepeatKey, Instant>>,
    /// With the number of failures that were only counted since the last one that was recorded.
    strangers: Mutex<(TokenBucket, u64)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Audit {
    pub fn new(control: Control) -> Audit {
        let allowance = TokenBucket::new(STRANGERS_BURST_MAX, STRANGERS_INTERVAL, Instant::now());
        Audit {
            control,
            waiting: Mutex::default(),
            writing: Mutex::default(),
            last_recorded: Mutex::default(),
            strangers: Mutex::new((allowance, 0)),
        }
    }

    /// Blocks until the entry is durable; entries that come at the same time share a sync. If it
    /// cannot be stored it goes to the log, so that a full disk does not keep people from mending it.
    pub fn add(&self, mut record: AuditRecord) {
        let AuditRecord { kind, user, action, subject, details, .. } = &mut record;
        if details.len() > DETAILS_MAX {
            let more = details.drain(DETAILS_MAX..).count();
            details.push(format!("and {more} more"));
        }
        if *kind == AuditKind::Change {
            let details = details.join(", ");
            tracing::info!(user, subject, details, "{}", action.replace('_', " "));
        }
        lock(&self.waiting).push(record);
        let _writing = lock(&self.writing);
        let records = std::mem::take(&mut *lock(&self.waiting));
        if !records.is_empty()
            && let Err(error) = self.control.store().add_to_audit(&records)
        {
            for AuditRecord { user, address, action, subject, .. } in records {
                let address = address.map(tracing::field::display);
                tracing::error!(
                    user,
                    address,
                    action,
                    subject,
                    "cannot add to the audit list: {error}"
                );
            }
        }
    }

    /// `None` if the same has been let through lately. It does no I/O.
    pub fn unless_repeated(&self, record: AuditRecord) -> Option<AuditRecord> {
        let AuditRecord { user, address, action, subject, .. } = record.clone();
        let key = (user, address, action, subject);
        let mut last_recorded = lock(&self.last_recorded);
        if last_recorded.get(&key).is_some_and(|at| at.elapsed() < REPEAT_INTERVAL) {
            return None;
        }
        if last_recorded.len() == REPEATS_KEPT_MAX {
            last_recorded.clear();
        }
        last_recorded.insert(key, Instant::now());
        Some(record)
    }

    /// For a failure that anyone can cause. `None` if there have been too many, and then the next
    /// one that is let through says so. It does no I/O.
    pub fn unless_flooded(&self, mut record: AuditRecord) -> Option<AuditRecord> {
        let (allowance, unrecorded) = &mut *lock(&self.strangers);
        if !allowance.take(1, Instant::now()) {
            *unrecorded += 1;
            return None;
        }
        if let count @ 1.. = std::mem::take(unrecorded) {
            record.details.push(format!("{count} failures before this one were only counted"));
        }
        Some(record)
    }
}
