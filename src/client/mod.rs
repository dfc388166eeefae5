//! The REST API's client, and how its answers reach a terminal.

pub mod action;
mod answer;
mod call;
mod connection;
pub mod job;
pub mod output;
mod paging;
pub mod progress;
pub mod time;
mod tls;

pub use answer::Answer;
pub use call::{Call, Refusal};
pub use connection::{Client, Connection};
pub use paging::Paging;
