//! The REST API's client, and how its answers reach a terminal.

pub mod action;
mod call;
mod connection;
pub mod job;
pub mod output;
mod paging;
pub mod progress;
pub mod time;

use ureq::Agent;
use url::Url;

pub use call::{Call, Refusal};
pub use connection::Connection;
pub use paging::Paging;

/// Blocks, and keeps its connection between calls.
pub struct Client {
    agent: Agent,
    base: Url,
    token: String,
}

impl Client {
    /// `path` is under `/api/v1`, and each of its segments is escaped.
    pub fn get(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, http::Method::GET, path)
    }

    pub fn post(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, http::Method::POST, path)
    }

    pub fn patch(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, http::Method::PATCH, path)
    }

    pub fn delete(&self, path: &[&str]) -> Call<'_> {
        Call::new(self, http::Method::DELETE, path)
    }
}
