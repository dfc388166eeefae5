//! Named bearer tokens for programs.

use std::sync::Arc;

use consign_answers::{List, Principal, Role, Time, Token};
use consign_control::AuditKind;
use serde::Deserialize;
use utoipa::ToSchema;

use super::accounts::{StoredToken, TOKEN_PREFIX};
use super::directory::{new_name, normal_name};
use super::scope_lists::{check_role, checked_mailboxes, checked_partners, describe};
use super::secrets::{key_hash, new_key};
use crate::Operations;
use crate::error::Error;

/// Lets a scanner for leaked secrets know one.
const SECRET_PREFIX: &str = "consign_";

fn show_token(ops: &Operations, name: &str, stored: &StoredToken) -> Token {
    let StoredToken { role, created_at, expires_at, .. } = *stored;
    let last_use = ops.users.token_uses.unsaved(name, stored).or(stored.last_use);
    Token {
        name: name.into(),
        role,
        partners: stored.partners.clone(),
        mailboxes: stored.mailboxes.clone(),
        created_at,
        created_by: stored.created_by.clone(),
        expires_at,
        last_used_at: last_use.map(|it| it.at),
        last_used_from: last_use.and_then(|it| it.from).map(|address| address.to_string()),
        token: None,
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    /// Limits a viewer or an operator to these partners, each by name or as `tag:NAME`.
    pub partners: Option<Vec<String>>,
    /// Limits it to these mailboxes. Without `partners`, it sees only the messages in them.
    pub mailboxes: Option<Vec<String>>,
    /// Without it, the token lasts until it is revoked.
    pub expires_at: Option<Time>,
}

/// Only hashes are compared, so the time that this takes says nothing of any token.
fn find<T>(
    ops: &Operations,
    secret: &str,
    read: impl FnOnce(&str, &StoredToken) -> Option<T>,
) -> Result<Option<T>, Error> {
    let (accounts, hash) = (ops.users.accounts.read()?, key_hash(secret));
    let found = accounts.tokens.iter().find(|(_, token)| token.hash == hash);
    Ok(found.and_then(|(name, token)| read(name, token)))
}

pub fn user_of_token(ops: &Operations, secret: &str) -> Result<Option<Principal>, Error> {
    let now = consign_model::Time::now();
    find(ops, secret, |name, token| (!token.has_expired(now)).then(|| token.principal(name)))
}

/// For a token that is not valid. Returns its end if it has expired.
pub fn note_refused_token(ops: &Operations, secret: &str) -> Result<Option<Time>, Error> {
    let expired = find(ops, secret, |name, token| Some((name.to_owned(), token.expires_at?)))?;
    let (user, cause) = match &expired {
        Some((name, _)) => (format!("{TOKEN_PREFIX}{name}"), "it has expired"),
        None => (String::new(), "it is unknown, or has been revoked"),
    };
    let entry = ops.audit.entry(AuditKind::Login, &user, "token_refused", "", vec![cause.into()]);
    let audit = ops.hub.audit();
    // The answer does not wait for a database that may be away.
    drop(ops.audit.add(audit.unless_repeated(entry).and_then(|it| audit.unless_flooded(it))));
    Ok(expired.map(|(_, end)| end))
}

/// All tokens, by name.
pub async fn list_tokens(ops: &Arc<Operations>) -> Result<List<Token>, Error> {
    let accounts = ops.users.accounts.read()?;
    Ok(accounts.tokens.iter().map(|(name, stored)| show_token(ops, name, stored)).collect())
}

/// Makes a token.
pub async fn add_token(
    ops: &Arc<Operations>,
    caller: Principal,
    new: NewToken,
) -> Result<Token, Error> {
    let NewToken { name, role, partners, mailboxes, expires_at } = new;
    let (partners, mailboxes) =
        (checked_partners(ops, partners)?, checked_mailboxes(ops, mailboxes)?);
    check_role(role, partners.is_some() || mailboxes.is_some())?;
    let now = consign_model::Time::now();
    if expires_at.is_some_and(|end| end.0 <= now) {
        let message = format_args!("has passed, since it is now {now}; give a later time");
        return Err(Error::in_field("expires_at", message));
    }
    let mut details = vec![format!("role: {}", role.name())];
    details.extend(describe("partners", &partners));
    details.extend(describe("mailboxes", &mailboxes));
    details.extend(expires_at.map(|end| format!("expires at {}", end.0)));
    let secret = format!("{SECRET_PREFIX}{}", new_key()?);
    let stored = StoredToken {
        role,
        partners,
        mailboxes,
        hash: key_hash(&secret),
        created_at: Time(now),
        created_by: caller.name.to_string(),
        expires_at,
        last_use: None,
    };
    ops.blocking(move |ops| {
        let token = ops.users.accounts.update(|accounts| {
            let token = show_token(ops, &new_name(&name, &accounts.tokens)?, &stored);
            accounts.tokens.insert(token.name.clone(), stored);
            Ok::<_, Error>(token)
        })?;
        ops.audit.record(&caller.name, "token_added", &token.name, details);
        Ok(Token { token: Some(secret), ..token })
    })
    .await
}

/// Revokes a token, at once.
pub async fn revoke_token(
    ops: &Arc<Operations>,
    caller: Principal,
    name: String,
) -> Result<(), Error> {
    ops.blocking(move |ops| {
        let name = normal_name(&name);
        let missing = || Error::not_found(format_args!("there is no token `{name}`"));
        ops.users.accounts.update(|accounts| accounts.tokens.remove(&name).ok_or_else(missing))?;
        ops.audit.record(&caller.name, "token_revoked", &name, Vec::new());
        Ok(())
    })
    .await
}
