//! Keeps a refused login from being repeated until the server locks the account.
//!
//! All sources and targets of a process that log in with the same credentials share one [`Account`].

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use consign_connector_remote::lock;

use super::handshake::Transport;
use super::login::{LoginError, log_in};
use super::{Cause, Server, SftpError};

/// The server's own user directory may have been away, so one more try comes soon.
const FIRST_WAIT: Duration = Duration::from_mins(5);
/// After a password has been refused twice. Servers often lock an account at three to five.
const PASSWORD_WAIT: Duration = Duration::from_hours(6);
/// So many passwords in a row without any answer count as a refusal.
const UNANSWERED_MAX: u32 = 3;

static ACCOUNTS: Mutex<Vec<Arc<Account>>> = Mutex::new(Vec::new());

pub struct Account {
    server: Server,
    /// Logins take turns, so that a wrong password is not sent on several connections at once.
    turn: tokio::sync::Mutex<()>,
    record: Mutex<Record>,
}

/// Since the last login that succeeded.
#[derive(Default)]
struct Record {
    refused: u32,
    unanswered: u32,
    /// With the time for the next try.
    refusal: Option<(SftpError, Instant)>,
}

impl Account {
    pub fn of(server: &Server) -> Arc<Account> {
        let mut accounts = lock(&ACCOUNTS);
        // A refusal outlasts its source, which may be started again and again.
        accounts.retain(|it| Arc::strong_count(it) > 1 || it.check().is_err());
        if let Some(known) = accounts.iter().find(|it| it.is_for(server)) {
            return known.clone();
        }
        let (turn, record) = Default::default();
        let account = Arc::new(Account { server: server.clone(), turn, record });
        accounts.push(account.clone());
        account
    }

    fn is_for(&self, other: &Server) -> bool {
        let Server { url, key, password, .. } = &self.server;
        (&url.host, url.port, &url.user) == (&other.url.host, other.url.port, &other.url.user)
            && *key == other.key
            && *password == other.password
    }

    /// Gives the latest refusal, until it is time for the next try.
    pub fn check(&self) -> Result<(), SftpError> {
        match &lock(&self.record).refusal {
            Some((error, until)) if Instant::now() < *until => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// With `is_further`, another connection is logged in, so a refusal may only mean that the server
    /// limits sessions. It then holds nobody else back.
    pub async fn log_in(
        &self,
        transport: &mut Transport,
        server: &Server,
        is_further: bool,
    ) -> Result<(), SftpError> {
        let _turn = self.turn.lock().await;
        self.check()?;
        match log_in(transport, server).await {
            Ok(()) => self.forget_refusals(),
            Err(failure) if is_further => return Err(failure.error),
            Err(failure) => return Err(self.note(failure)),
        }
        Ok(())
    }

    pub fn forget_refusals(&self) {
        *lock(&self.record) = Record::default();
    }

    fn note(&self, LoginError { error, has_sent_password }: LoginError) -> SftpError {
        let mut record = lock(&self.record);
        let wait = if error.cause == Cause::LoginRefused {
            record.refused += 1;
            if has_sent_password && record.refused > 1 { PASSWORD_WAIT } else { FIRST_WAIT }
        } else {
            record.unanswered += u32::from(has_sent_password);
            if !has_sent_password || record.unanswered < UNANSWERED_MAX {
                return error;
            }
            FIRST_WAIT
        };
        let text = format!(
            "{error}. So that the account is not locked, the next try comes after {}, or once the \
             login is changed or a connection test succeeds",
            humantime::format_duration(wait)
        );
        let error = SftpError::new(Cause::LoginRefused, text);
        record.refusal = Some((error.clone(), Instant::now() + wait));
        error
    }
}
