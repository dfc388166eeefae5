//! People and programs that may use the hub: their passwords, sessions and tokens.

mod accounts;
pub(crate) mod directory;
mod manage;
mod reset;
mod secrets;
mod sessions;
mod storage;
mod tokens;

pub use self::accounts::ADMIN;
pub use self::directory::normal_name;
pub use self::manage::{NewUser, UserChange, add_user, change_user, list_users, remove_user};
pub use self::reset::{PasswordError, first_password, reset_password};
pub use self::sessions::{
    PasswordCheck, SESSION_LENGTH, VerifiedUser, change_own_password, end_session, start_session,
    user_of_session, user_of_token,
};
pub use self::tokens::{NewToken, add_token, list_tokens, revoke_token};
