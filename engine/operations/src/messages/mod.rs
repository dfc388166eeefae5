//! Listing, showing and submitting messages.

mod acknowledgements;
mod advice;
pub(crate) mod allowed;
mod correct;
pub(crate) mod detail;
mod documents;
mod evidence;
pub(crate) mod filter;
mod list;
mod payload;
mod split;
mod submit;
pub(crate) mod view;

pub use self::correct::{Correction, replace_message};
pub use self::detail::get_message;
pub use self::documents::{DocumentLabel, DocumentPiece, DocumentStream};
pub use self::evidence::get_evidence;
pub use self::filter::MessageFilter;
pub use self::list::{get_summary, list_messages};
pub use self::payload::{Payload, PayloadChoice, get_payload};
pub use self::split::SubmittedFile;
pub use self::submit::{Envelope, Posted, Submitted, submit_message};
