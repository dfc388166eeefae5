//! The evidence of one message: a zip that anyone can check offline, with no private key.
//!
//! A [`Bundle`] is written as a stream, and [`verify`] reads one back. Both put each AS2 exchange
//! through the same examination, so a bundle claims nothing that its own files do not show.

mod bundle;
mod content;
mod digest;
mod examine;
mod manifest;
mod summary;
mod verify;

pub use bundle::{Bundle, Content, Exchange};
pub use manifest::About;
pub use verify::{Report, verify};
