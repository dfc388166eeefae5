//! Named bearer tokens for programs.

use std::sync::Arc;

use consign_answers::{List, Principal, Role, Time, Token};
use serde::Deserialize;
use utoipa::ToSchema;

use super::accounts::StoredToken;
use super::directory::{new_name, normal_name};
use super::secrets::{key_hash, new_key};
use crate::Operations;
use crate::error::Error;

/// Lets a scanner for leaked secrets know one.
const PREFIX: &str = "consign_";

fn show_token(name: &str, stored: &StoredToken) -> Token {
    let StoredToken { role, created_at, .. } = *stored;
    Token {
        name: name.into(),
        role,
        created_at,
        created_by: stored.created_by.clone(),
        token: None,
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
}

/// All tokens, by name.
pub async fn list_tokens(ops: &Arc<Operations>) -> Result<List<Token>, Error> {
    let accounts = ops.users.accounts.read()?;
    let items = accounts.tokens.iter().map(|(name, stored)| show_token(name, stored)).collect();
    Ok(List { items, next_cursor: None })
}

/// Makes a token.
pub async fn add_token(
    ops: &Arc<Operations>,
    caller: Principal,
    new: NewToken,
) -> Result<Token, Error> {
    let NewToken { name, role } = new;
    let secret = format!("{PREFIX}{}", new_key()?);
    let created_at = Time(consign_model::Time::now());
    let created_by = caller.name.to_string();
    let stored = StoredToken { role, hash: key_hash(&secret), created_at, created_by };
    ops.blocking(move |ops| {
        let token = ops.users.accounts.update(|accounts| {
            let token = show_token(&new_name(&name, &accounts.tokens)?, &stored);
            accounts.tokens.insert(token.name.clone(), stored);
            Ok::<_, Error>(token)
        })?;
        ops.audit.record(
            &caller.name,
            "token_added",
            &token.name,
            vec![format!("role: {}", role.name())],
        );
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
