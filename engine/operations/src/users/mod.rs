//! People and programs that may use the hub: their passwords, sessions and tokens.

mod accounts;
pub(crate) mod directory;
mod manage;
mod reset;
mod scope_lists;
mod secrets;
mod sessions;
mod single_sign_on;
mod storage;
mod token_watch;
mod tokens;

pub use self::accounts::ADMIN;
pub use self::directory::normal_name;
pub use self::manage::{NewUser, UserChange, add_user, change_user, list_users, remove_user};
pub use self::reset::{PasswordError, first_password, reset_password};
pub use self::sessions::{
    PasswordCheck, SESSION_LENGTH, VerifiedUser, change_own_password, end_session, start_session,
    user_of_session,
};
pub use self::single_sign_on::{SignOnFailure, SignOnSession, begin_sign_on, finish_sign_on};
pub(crate) use self::token_watch::keep_watching_tokens;
pub use self::token_watch::note_use;
pub use self::tokens::{
    NewToken, add_token, list_tokens, note_refused_token, revoke_token, user_of_token,
};
pub use consign_oidc::Attempt;
