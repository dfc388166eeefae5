//! Passwords, tokens and logins.

use schemars::JsonSchema;
use serde::Deserialize;

use super::definition::{Either, Format};
use super::scalars::{Path, Text};
use crate::define_formats;
use crate::read::Setting;
use crate::values::{Auth, BasicAuth, Secret};

const SECRET_BYTES_MAX: u64 = 64 << 10;

define_formats! {
    /// Any secret: the text itself, `{ file = "…" }` or `{ env = "…" }`. The API masks it.
    pub Password: Secret = secret, written as Either<Text, SecretSource> { "x-secret": true };
    /// `{ username, password }`.
    pub Login: BasicAuth = |it| it.read::<LoginKeys>()?.login(it), written as LoginKeys {};
    /// `{ username, password }` or `{ bearer }`.
    pub LoginOrToken: Auth = login_or_token, written as LoginOrTokenKeys {};
    UserName: String = user_name, written as Text {};
    BearerToken: Secret = bearer_token, written as Password {};
    FileContent: Secret = secret_from_file, written as Path {};
    Variable: Secret = secret_from_environment, written as Text {};
}

/// A secret that is kept outside this file.
#[derive(Deserialize, JsonSchema)]
struct SecretSource {
    /// The file that holds it. A final line break is dropped.
    #[serde(default, with = "FileContent")]
    file: Option<Secret>,
    /// The environment variable that holds it.
    #[serde(default, with = "Variable")]
    env: Option<Secret>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct LoginKeys {
    #[serde(default, with = "UserName")]
    #[schemars(title = "User name")]
    username: Option<String>,
    #[serde(default, with = "Password")]
    password: Option<Secret>,
}

#[derive(Deserialize, JsonSchema)]
struct LoginOrTokenKeys {
    #[schemars(flatten)]
    login: LoginKeys,
    /// In place of a user name and password.
    #[serde(default, with = "BearerToken")]
    #[schemars(title = "Bearer token")]
    bearer: Option<Secret>,
}

impl LoginKeys {
    pub(crate) fn are_in(table: &Setting) -> bool {
        table.child("username").or(table.child("password")).is_some()
    }

    /// A login needs both keys.
    pub(crate) fn login(self, table: &Setting) -> Option<BasicAuth> {
        table.require("username", "\"…\"");
        table.require("password", "\"…\"");
        Some(BasicAuth { username: self.username?, password: self.password? })
    }
}

fn login_or_token(table: &Setting) -> Option<Auth> {
    let keys: LoginOrTokenKeys = table.read()?;
    match table.child("bearer") {
        None => keys.login.login(table).map(Auth::Basic),
        Some(bearer) if LoginKeys::are_in(table) => {
            bearer.refuse("cannot be sent together with a user name and password; keep one")
        }
        Some(_) => keys.bearer.map(Auth::Bearer),
    }
}

fn user_name(setting: &Setting) -> Option<String> {
    let name = setting.text()?;
    if name.contains(':') {
        return setting.refuse("holds a colon; put what follows it in `password`");
    }
    Some(name.into())
}

fn bearer_token(setting: &Setting) -> Option<Secret> {
    let token = secret(setting)?;
    if token.expose().is_empty() || http::HeaderValue::from_str(token.expose()).is_err() {
        return setting.refuse("is empty or holds a line break; give the token alone");
    }
    Some(token)
}

fn secret(setting: &Setting) -> Option<Secret> {
    if !setting.is_table() {
        return setting.exact_text().map(Secret::new);
    }
    if setting.child("file").is_some() == setting.child("env").is_some() {
        return setting.refuse("needs one source; write { file = \"path\" } or { env = \"NAME\" }");
    }
    let source: SecretSource = setting.read()?;
    source.file.or(source.env)
}

fn secret_from_file(setting: &Setting) -> Option<Secret> {
    let path = Path::read(setting)?;
    if setting.is_without_secrets() {
        return Some(setting.pass_over_file(&path));
    }
    let bytes = setting.accept(setting.read_file(&path, SECRET_BYTES_MAX).map_err(|error| {
        format!("{} cannot be read: {error}; check the path and its permissions", path.display())
    }))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return setting.refuse(format!("{} is not UTF-8; save it as UTF-8", path.display()));
    }
    Some(Secret::new(text.trim_end_matches(['\r', '\n'])))
}

fn secret_from_environment(setting: &Setting) -> Option<Secret> {
    let name = setting.text()?;
    if setting.is_without_secrets() {
        return Some(setting.pass_over(format!("the environment variable {name}")));
    }
    let value = std::env::var(&*name).map_err(|_| {
        format!("the environment variable {name} is not set; set it where Consign starts")
    });
    setting.accept(value).map(Secret::new)
}
