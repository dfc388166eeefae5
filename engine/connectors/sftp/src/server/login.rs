//! Finds the partner that a user name and a key or password stand for.

use std::net::IpAddr;
use std::time::Instant;

use consign_config::{Config, Partner, Secret};
use consign_model::SmolStr;
use russh::keys::ssh_key::public::KeyData;

use super::state::ServerState;

/// A longer name is nobody's, and is not worth a place in the throttle.
const USER_BYTES_MAX: usize = 1024;

#[derive(Clone)]
pub(super) enum Credential {
    Key(Box<KeyData>),
    Password(Secret),
}

#[derive(Clone)]
pub(super) struct Login {
    pub partner: SmolStr,
    pub from: IpAddr,
    user: String,
    credential: Credential,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LoginFailure {
    UnknownUser,
    WrongAddress,
    WrongKey,
    WrongPassword,
    /// It would let each of them read the others' files.
    Shared,
    Throttled,
}

impl LoginFailure {
    /// For the log.
    pub fn cause_and_remedy(self) -> &'static str {
        match self {
            Self::UnknownUser => "no partner has that user name",
            Self::WrongAddress => "that address is not in the partner's `allow_from`",
            Self::WrongKey => "none of the keys that it offered is in the partner's `ssh_keys`",
            Self::WrongPassword => "the password is not that of the partner's `require_auth`",
            Self::Shared => "several partners have this login; give each one of its own",
            Self::Throttled => "it has had too many wrong passwords, and must wait",
        }
    }
}

impl Login {
    /// Keys cannot be guessed, so wrong passwords never lock out a partner that has one.
    pub fn attempt(
        server: &ServerState,
        user: &str,
        credential: Credential,
        from: IpAddr,
    ) -> Result<Login, LoginFailure> {
        let config = server.hub.config();
        if user.len() > USER_BYTES_MAX || partners_called(&config, user).next().is_none() {
            return Err(LoginFailure::UnknownUser);
        }
        // Before the throttle, so that nobody from elsewhere can lock the partner out.
        if !partners_called(&config, user).any(|partner| partner.allows_address(from)) {
            return Err(LoginFailure::WrongAddress);
        }
        let partner = match credential {
            Credential::Key(_) => find_partner(&config, user, &credential)?,
            Credential::Password(_) => {
                let mut throttle = server.throttle();
                throttle.attempt(user, from, Instant::now()).or(Err(LoginFailure::Throttled))?;
                let partner = find_partner(&config, user, &credential)?;
                throttle.succeeded(user, from);
                partner
            }
        };
        if !partner.allows_address(from) {
            return Err(LoginFailure::WrongAddress);
        }
        Ok(Login { partner: partner.name.clone(), from, user: user.to_owned(), credential })
    }

    /// For after a change of the configuration, which may have taken the key, the address or the
    /// partner away.
    pub fn still_holds(&self, config: &Config) -> bool {
        find_partner(config, &self.user, &self.credential)
            .is_ok_and(|it| it.name == self.partner && it.allows_address(self.from))
    }
}

/// A partner answers to its name, and to the user name of its `require_auth`.
fn partners_called<'a>(config: &'a Config, user: &str) -> impl Iterator<Item = &'a Partner> {
    let has_user =
        move |it: &Partner| it.require_auth.as_ref().is_some_and(|it| it.username == user);
    config.partners.values().map(|it| &**it).filter(move |it| it.name == user || has_user(it))
}

fn find_partner<'a>(
    config: &'a Config,
    user: &str,
    credential: &Credential,
) -> Result<&'a Partner, LoginFailure> {
    let fits = |partner: &&Partner| match credential {
        Credential::Key(key) => partner.ssh_keys.contains(key),
        Credential::Password(given) => {
            partner.require_auth.as_ref().is_some_and(|it| it.password == *given)
        }
    };
    let has_same_login = |partner: &Partner| {
        let mut others = config.partners.values().filter(|other| other.name != partner.name);
        others.any(|other| other.require_auth == partner.require_auth)
    };
    match (&Vec::from_iter(partners_called(config, user).filter(fits))[..], credential) {
        ([], Credential::Key(_)) => Err(LoginFailure::WrongKey),
        ([], Credential::Password(_)) => Err(LoginFailure::WrongPassword),
        ([partner], Credential::Key(_)) => Ok(partner),
        ([partner], Credential::Password(_)) if !has_same_login(partner) => Ok(partner),
        _ => Err(LoginFailure::Shared),
    }
}
