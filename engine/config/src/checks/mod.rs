//! The checks that span several entries.

mod cycles;
mod needs;

pub(crate) use cycles::check as cycles;
pub(crate) use needs::check as needs;
