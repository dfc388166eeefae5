//! Reads serde types out of the file, and notes each mistake instead of stopping at it.
//!
//! A reading function returns `None` only after it has reported why. Its caller goes on with a
//! default or gives up on that one entry, so one pass finds every mistake.

mod deserializer;
mod join;
mod keys;
mod problems;
mod setting;
mod shape;
mod text;
mod tree;

pub(crate) use join::join;
pub use setting::Setting;
pub(crate) use setting::{Options, Reader};
pub(crate) use shape::{Secrecy, Shape};
use text::too_large;
pub(crate) use text::{CONFIG_BYTES_MAX, document, file, load_text};
pub(crate) use tree::{Data, Node, child_key};
