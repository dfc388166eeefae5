//! How trading with each partner goes.

mod checks;
pub(crate) mod health;
pub(crate) mod test_message;
