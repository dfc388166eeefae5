//! The client of an OpenID Connect provider: the code flow with PKCE.
//!
//! It keeps nothing between calls. The provider's metadata and keys are fetched for each step, so a
//! change of keys needs no cache to expire, and any node can finish a login that another has begun.
//! All calls block.

mod attempt;
mod claims;
mod http_client;
mod login;

pub use attempt::Attempt;
pub use login::{Identity, LoginError, authorization_url, finish_login};
