//! Logging in through an OpenID provider, whose groups give the role and the scope.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Principal, Role, Time, User};
use consign_config::{Config, GroupRole, Oidc};
use consign_control::AuditKind;
use consign_model as model;
use consign_oidc::{Attempt, Identity, LoginError};

use super::accounts::{Accounts, ProviderUser, Sessions};
use super::directory::{ACCOUNTS_MAX, NAME_CHARS_MAX, normal_name};
use super::scope_lists::describe;
use super::secrets::new_key;
use crate::Operations;
use crate::error::Error;

/// No name of the hub's own users has a colon, so none can be taken for one of these.
pub(super) const PROVIDER_PREFIX: &str = "sso:";
const TURN_WAIT_MAX: Duration = Duration::from_secs(10);
/// A provider takes each code once. The hub does not rely on that for as long as the ID token lasts,
/// up to this.
const NONCE_KEPT_MAX: Duration = Duration::from_hours(24);
const NONCES_MAX: usize = 10_000;

/// Why a login has failed, for the person. The audit list and the log have the cause.
#[derive(Clone, Copy)]
pub enum SignOnFailure {
    /// The provider or the hub does not work now.
    Unavailable,
    /// The login was not begun in this browser, or too long ago.
    NotBegun,
    /// The provider has refused the user, or the hub its answer.
    Refused,
    NoGroup,
}

pub struct SignOnSession {
    pub key: String,
    pub length: Duration,
}

/// A failure, with the user if that is known, and its cause.
struct Failed(SignOnFailure, Option<String>, String);

impl From<Error> for Failed {
    fn from(error: Error) -> Failed {
        Failed(SignOnFailure::Unavailable, None, error.to_string())
    }
}

impl From<consign_control::ControlError> for Failed {
    fn from(error: consign_control::ControlError) -> Failed {
        Error::from(error).into()
    }
}

impl From<LoginError> for Failed {
    fn from(error: LoginError) -> Failed {
        let failure = match error {
            LoginError::Provider(_) => SignOnFailure::Unavailable,
            LoginError::Code(_) | LoginError::IdToken(_) => SignOnFailure::Refused,
        };
        Failed(failure, None, error.to_string())
    }
}

fn principal(settings: &Oidc, name: &str, groups: &[String]) -> Option<Principal> {
    let (role, partners) = settings.grant(groups)?;
    let role = match role {
        GroupRole::Admin => Role::Admin,
        GroupRole::Operator => Role::Operator,
        GroupRole::Viewer => Role::Viewer,
    };
    Some(Principal { partners, ..Principal::new(name, role) })
}

impl ProviderUser {
    /// `None` once the hub has another provider, or lists none of the user's groups.
    pub(super) fn principal(&self, config: &Config) -> Option<Principal> {
        let settings = config.api.oidc.as_ref().filter(|it| it.issuer == self.issuer)?;
        principal(settings, &self.name, &self.groups)
    }

    fn is_logged_in(&self, now: model::Time) -> bool {
        self.sessions.open(now).next().is_some()
    }
}

/// By name.
pub(super) fn logged_in_users(config: &Config, accounts: &Accounts) -> Vec<User> {
    let show = |user: &ProviderUser| {
        let Principal { role, partners, .. } = user.principal(config)?;
        Some(User {
            name: user.name.clone(),
            role,
            partners,
            created_at: user.created_at,
            last_login_at: Some(user.last_login_at),
            revision: String::new(),
        })
    };
    let now = model::Time::now();
    let logged_in = accounts.provider_users.values().filter(|user| user.is_logged_in(now));
    let mut users = Vec::from_iter(logged_in.filter_map(show));
    users.sort_by(|a, b| a.name.cmp(&b.name));
    users
}

/// Runs a call to the provider on a blocking thread, with the settings in force.
async fn ask_provider<T: Send + 'static>(
    ops: &Operations,
    ask: impl FnOnce(&Oidc) -> T + Send + 'static,
) -> Result<T, Error> {
    let settings = ops.hub.config().api.oidc.clone().ok_or_else(|| {
        Error::not_found("this hub has no single sign-on; log in with a user and a password")
    })?;
    let turn =
        tokio::time::timeout(TURN_WAIT_MAX, ops.users.provider_calls.clone().acquire_owned());
    let permit =
        turn.await.map_err(|_| Error::unavailable("too many logins at once; try again shortly"))?;
    Ok(tokio::task::spawn_blocking(move || (ask(&settings), permit).0).await?)
}

/// Returns the provider's login page, and what the browser must bring back to `redirect_url`.
pub async fn begin_sign_on(
    ops: &Operations,
    redirect_url: String,
) -> Result<(String, Attempt), Error> {
    let attempt = Attempt { key: new_key()?, redirect_url };
    let begun =
        ask_provider(ops, |it| Ok((consign_oidc::authorization_url(it, &attempt)?, attempt)));
    match begun.await? {
        Ok(begun) => Ok(begun),
        Err::<_, LoginError>(error) => {
            // The cause may name hosts, and anyone can ask.
            note_failure(ops, error.into()).await;
            Err(Error::unavailable(
                "the hub cannot use the provider of single sign-on, and its log says why; try again \
                 later, or log in with a user of the hub's own",
            ))
        }
    }
}

/// `attempt` is the one that the browser has for the provider's `state`, and `code` is the provider's
/// code or else its error.
pub async fn finish_sign_on(
    ops: &Arc<Operations>,
    attempt: Option<Attempt>,
    code: Result<String, String>,
) -> Result<SignOnSession, SignOnFailure> {
    let finished = async {
        let cause = "it was not begun in this browser, or too long ago";
        let attempt = attempt.ok_or(Failed(SignOnFailure::NotBegun, None, cause.into()))?;
        let code = code.map_err(|error| {
            Failed(SignOnFailure::Refused, None, format!("the provider has answered: {error:.200}"))
        })?;
        let own = ops.clone();
        ask_provider(ops, move |settings| {
            let identity = consign_oidc::finish_login(settings, &attempt, &code)?;
            start_session(&own, settings, identity, attempt.nonce())
        })
        .await?
    };
    match finished.await {
        Ok(session) => Ok(session),
        Err(failed) => Err(note_failure(ops, failed).await),
    }
}

async fn note_failure(ops: &Operations, Failed(failure, user, cause): Failed) -> SignOnFailure {
    let (user, details) = (user.unwrap_or_default(), vec![cause.clone()]);
    let entry = ops.audit.entry(AuditKind::Login, &user, "login_failed", "single sign-on", details);
    let entry = ops.hub.audit().unless_flooded(entry);
    if entry.is_some() {
        tracing::warn!(user, cause, "a login by single sign-on failed");
    }
    let _ = ops.audit.add(entry).await;
    failure
}

/// For a user who turns out to have left their groups. It blocks.
fn end_sessions_of(ops: &Operations, subject: &str) -> Result<(), Error> {
    if !ops.users.accounts.read()?.provider_users.contains_key(subject) {
        return Ok(());
    }
    ops.users.accounts.update(|accounts| Ok(accounts.provider_users.remove(subject))).map(drop)
}

/// It blocks.
fn start_session(
    ops: &Operations,
    settings: &Oidc,
    identity: Identity,
    nonce: String,
) -> Result<SignOnSession, Failed> {
    let Identity { subject, name, groups, expires_at } = identity;
    let name = normal_name(&name).replace(char::is_control, "");
    let name = format!("{PROVIDER_PREFIX}{name:.NAME_CHARS_MAX$}");
    let failed = |failure, cause: String| Failed(failure, Some(name.clone()), cause);
    let refuse = |cause| match end_sessions_of(ops, &subject) {
        Ok(()) => failed(SignOnFailure::NoGroup, cause),
        Err(error) => error.into(),
    };
    let mut groups = groups.ok_or_else(|| {
        let claim = &settings.groups_claim;
        let cause = format!(
            "the provider has sent no claim `{claim}`; have it send one, or set `groups_claim`"
        );
        refuse(cause)
    })?;
    let all_groups = format!("{:.500}", groups.join(", "));
    groups.retain(|group| settings.listed_groups().any(|listed| listed == group));
    let user = principal(settings, &name, &groups)
        .ok_or_else(|| refuse(format!("`roles` lists none of the user's groups: {all_groups}")))?;
    let mut details = vec![format!("role: {}", user.role.name())];
    details.extend(describe("partners", &user.partners));
    details.extend([format!("groups: {}", groups.join(", ")), format!("subject: {subject:.255}")]);

    let (key, now) = (new_key().map_err(Error::from)?, model::Time::now());
    ops.users.accounts.update(|accounts| {
        accounts.used_nonces.retain(|_, until| until.0 > now);
        accounts
            .provider_users
            .retain(|_, it| it.issuer == settings.issuer && it.is_logged_in(now));
        let until = Time(model::Time(expires_at).min(now + NONCE_KEPT_MAX));
        if accounts.used_nonces.insert(nonce, until).is_some() {
            return Err(failed(SignOnFailure::Refused, "its ID token has been used before".into()));
        }
        let earlier = accounts.provider_users.remove(&subject);
        if accounts.provider_users.len() >= ACCOUNTS_MAX || accounts.used_nonces.len() > NONCES_MAX
        {
            let cause =
                "the hub is at its limit of logins by single sign-on; shorten `session_length`";
            return Err(failed(SignOnFailure::Unavailable, cause.into()));
        }
        let (created_at, mut sessions) =
            earlier.map_or((Time(now), Sessions::default()), |it| (it.created_at, it.sessions));
        sessions.start(&key, settings.session_length);
        let (name, issuer, last_login_at) = (name.clone(), settings.issuer.clone(), Time(now));
        let stored = ProviderUser { name, issuer, groups, created_at, last_login_at, sessions };
        accounts.provider_users.insert(subject, stored);
        Ok(())
    })?;
    tracing::info!(user = name, "logged in");
    ops.audit.record_login(&name, "logged_in", "single sign-on", details);
    Ok(SignOnSession { key, length: settings.session_length })
}
