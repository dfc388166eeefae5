//! Listing, showing and submitting messages.

mod acknowledgements;
mod advice;
pub(crate) mod allowed;
pub(crate) mod correct;
pub(crate) mod csv;
pub(crate) mod detail;
pub(crate) mod documents;
pub(crate) mod evidence;
mod form;
pub(crate) mod list;
pub(crate) mod payload;
pub(crate) mod submit;
pub(crate) mod view;
