//! What runs here.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct About {
    pub version: String,
    /// `io-uring` or `epoll`.
    pub io: String,
    pub shards: usize,
    pub started_at: Time,
    /// In a cluster, the name of the node that answers.
    pub node: Option<String>,
}
