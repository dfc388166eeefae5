//! A cluster's messages, search, feed, nodes and control records, in PostgreSQL.
//!
//! It stores what `engine/cluster` has decided, and decides nothing itself. The tables and functions
//! are in `schema/`. Its futures run on the runtime that [`Database::open`] is given, and its
//! blocking calls on any other thread.

mod batch;
mod connection;
mod control;
mod database;
mod encryption;
mod error;
mod feed;
mod id;
mod import;
mod index_rows;
mod messages;
mod nodes;
mod record;
mod retention;
mod schema;
mod search;
mod temporary;
mod url;
mod write;

pub use batch::{Batch, Outcome};
pub use connection::Connection;
pub use control::PostgresControl;
pub use database::{Database, Versions};
pub use error::DatabaseError;
pub use feed::FeedEnd;
pub use messages::Stored;
pub use nodes::{Heartbeat, LEASE, Member, Members};
pub use record::{Record, TICKET_TO_COME};
pub use schema::{Identity, Stage};
pub use search::PostgresSearch;
pub use temporary::TemporaryDatabase;
pub use write::{ContentNumbers, Write};
