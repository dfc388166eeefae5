//! The start of a backup.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BegunBackup {
    pub id: String,
    /// The backup ends if no request names it for so long.
    pub idle_seconds: u64,
    /// The manifest, the segments' lengths, and the small files, private keys among them. Its form
    /// is for `consign backup` of the same release.
    #[schema(value_type = Object)]
    pub offer: serde_json::Value,
}
