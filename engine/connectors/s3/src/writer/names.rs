//! Chooses a key that is free.

use std::sync::LazyLock;

use consign_connector::{AttemptError, Document, name_candidates};
use consign_connector_remote::{Reservation, ReservedNames};
use consign_model::Fault;

use super::Job;
use crate::client::Head;

/// S3's limit.
const KEY_BYTES_MAX: usize = 1024;

/// The URLs of the objects that this process is writing.
static RESERVED: LazyLock<ReservedNames> = LazyLock::new(Default::default);

impl Job<'_> {
    /// `None` if it is reserved already.
    pub(super) fn reserve(&self, key: &str) -> Option<Reservation<'static>> {
        RESERVED.reserve(&format!("{}/{key}", self.target.client.bucket_url))
    }

    pub(super) async fn choose_key(
        &mut self,
        document: &Document<'_>,
    ) -> Result<String, AttemptError> {
        let settings = &self.target.settings;
        let path = self.attempt.file_path(&settings.file_name, document);
        let refuse = |what: &str, remedy: &str| {
            let url = settings.store.url.url_of(&settings.store.url.key(&path.to_string_lossy()));
            AttemptError::permanent(Fault::new(
                "file_name_invalid",
                format!("{url} {what}; {remedy}"),
            ))
        };
        for name in name_candidates(&path, self.attempt.lease.delivery.message) {
            let key = settings.store.url.key(&name.to_string_lossy());
            if key.len() > KEY_BYTES_MAX {
                return Err(refuse(
                    "is longer than S3 allows",
                    "shorten `file_name` or the prefix",
                ));
            }
            if !self.taken_keys.contains(&key)
                && let Some(reservation) = self.reserve(&key)
                && self.head(&key).await? == Head::Absent
            {
                self.reservations.push(reservation);
                return Ok(key);
            }
        }
        Err(refuse("is taken, and so is each name with the ID added", "remove those objects"))
    }

    /// Keys that may only write do not see objects. That does no harm if the store guards them.
    pub(super) async fn head(&self, key: &str) -> Result<Head, AttemptError> {
        let key = key.to_owned();
        match self.target.call(|client| async move { client.head(&key).await }).await {
            Err(error) if error.is_denied() && self.is_guarded => Ok(Head::Absent),
            head => Ok(head?),
        }
    }
}
