//! Logs in, with a key, a password or both. One login sends the password once at most.

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Reply};
use russh::keys::{HashAlg, PrivateKeyWithHashAlg};
use russh::{Disconnect, MethodKind, MethodSet};
use tokio::time::timeout;

use super::error::quote;
use super::handshake::{Transport, timed_out};
use super::{Cause, Server, SftpError};

/// A server may send notices without a question, before and after it asks for the password.
const INTERACTIVE_ROUNDS_MAX: usize = 8;

pub struct LoginError {
    pub error: SftpError,
    /// The server may have counted it against the account.
    pub has_sent_password: bool,
}

pub async fn log_in(transport: &mut Transport, server: &Server) -> Result<(), LoginError> {
    let mut login = Login { transport, server, has_sent_password: false, has_sent_key: false };
    let error = match timeout(server.connect_timeout, login.run()).await {
        Ok(Ok(AuthResult::Success)) => return Ok(()),
        // The library reports a closed connection as a refusal that leaves no method.
        Ok(Ok(AuthResult::Failure { remaining_methods: methods, partial_success }))
            if !(methods.is_empty() && login.transport.ssh.is_closed()) =>
        {
            login.refused(&methods, partial_success)
        }
        Ok(_) => login.cut_off(),
        Err(_) => timed_out(server, "log in to"),
    };
    Err(LoginError { error, has_sent_password: login.has_sent_password })
}

struct Login<'a> {
    transport: &'a mut Transport,
    server: &'a Server,
    has_sent_password: bool,
    has_sent_key: bool,
}

impl Login<'_> {
    async fn run(&mut self) -> Result<AuthResult, russh::Error> {
        let Server { url, key, password, .. } = self.server;
        let mut result = self.transport.ssh.authenticate_none(&url.user).await?;
        while let AuthResult::Failure { remaining_methods: methods, .. } = &result {
            let key = key.as_ref().filter(|_| !self.has_sent_key);
            let password = password.as_ref().filter(|_| !self.has_sent_password);
            let ssh = &mut self.transport.ssh;
            result = match (key, password) {
                (Some(key), _) if methods.contains(&MethodKind::PublicKey) => {
                    self.has_sent_key = true;
                    // A server that does not list its signatures is old, and knows only SHA-1.
                    let hash = match key.algorithm().is_rsa() {
                        true => ssh.best_supported_rsa_hash().await?.flatten(),
                        false => None,
                    };
                    let key = PrivateKeyWithHashAlg::new(key.clone(), hash);
                    ssh.authenticate_publickey(&url.user, key).await?
                }
                (_, Some(password)) if methods.contains(&MethodKind::Password) => {
                    self.has_sent_password = true;
                    ssh.authenticate_password(&url.user, password.expose()).await?
                }
                (_, Some(password)) if methods.contains(&MethodKind::KeyboardInteractive) => {
                    return self.answer_prompts(password.expose()).await;
                }
                _ => break,
            };
        }
        Ok(result)
    }

    async fn answer_prompts(&mut self, password: &str) -> Result<AuthResult, russh::Error> {
        let (ssh, user) = (&mut self.transport.ssh, &self.server.url.user);
        let mut reply = ssh.authenticate_keyboard_interactive_start(user, None).await?;
        for _ in 0..INTERACTIVE_ROUNDS_MAX {
            let answers = match reply {
                Reply::Success => return Ok(AuthResult::Success),
                Reply::Failure { remaining_methods, partial_success } => {
                    return Ok(AuthResult::Failure { remaining_methods, partial_success });
                }
                Reply::InfoRequest { prompts, .. } if prompts.is_empty() => Vec::new(),
                Reply::InfoRequest { prompts, .. }
                    if prompts.len() == 1 && !self.has_sent_password =>
                {
                    self.has_sent_password = true;
                    vec![password.to_owned()]
                }
                // It asks again, or for a one-time code or a new password.
                Reply::InfoRequest { .. } => break,
            };
            reply = ssh.authenticate_keyboard_interactive_respond(answers).await?;
        }
        let remaining_methods = MethodSet::from(&[MethodKind::KeyboardInteractive][..]);
        Ok(AuthResult::Failure { remaining_methods, partial_success: false })
    }

    fn refused(&self, methods: &MethodSet, is_partial: bool) -> SftpError {
        let methods = methods.iter().map(String::from).collect::<Vec<_>>().join(" or ");
        let key = self.server.key.as_ref().filter(|_| self.has_sent_key);
        let why = match key.map(|key| key.fingerprint(HashAlg::Sha256)) {
            _ if is_partial => {
                format!("it also asks for {methods}; set both `private_key` and `password`")
            }
            Some(key) if self.has_sent_password => format!(
                "it accepts neither the key {key} nor the password; check them and the user in `url`"
            ),
            Some(key) => format!(
                "it does not accept the key {key}; check the user in `url`, and that the server's \
                 operator has installed the public key"
            ),
            None if self.has_sent_password => {
                "it does not accept the password; check `password` and the user in `url`".into()
            }
            None => format!("it takes only {methods}; set `private_key` or `password` to match"),
        };
        self.refusal(&why)
    }

    /// Some servers answer a wrong password by closing the connection.
    fn cut_off(&self) -> SftpError {
        let farewell = self.transport.farewell();
        let words = farewell.map(|it| format!(" with \"{}\"", quote(&it.message)));
        let closed = format!("closed the connection{}", words.unwrap_or_default());
        let is_about_login = farewell.is_some_and(|it| {
            !matches!(
                it.reason_code,
                Disconnect::TooManyConnections | Disconnect::ServiceNotAvailable
            )
        });
        if is_about_login && self.has_sent_password {
            return self.refusal(&format!("it {closed}; check `password` and the user in `url`"));
        }
        let text = format!(
            "{} {closed} during the login; if it limits sessions, lower `connections`",
            self.server.name()
        );
        SftpError::new(Cause::ConnectFailed, text)
    }

    fn refusal(&self, why: &str) -> SftpError {
        let (name, user) = (self.server.name(), &self.server.url.user);
        SftpError::new(Cause::LoginRefused, format!("{name} refuses the login of {user}: {why}"))
    }
}
