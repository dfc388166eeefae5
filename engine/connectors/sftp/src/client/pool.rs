//! The connections of one source or target.

use std::ops::Deref;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use consign_connector_remote::{lock, spawn};
use consign_hub::TransferMetrics;
use russh::keys::Algorithm;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use super::account::Account;
use super::handshake::{self, Handshake};
use super::{Cause, Connection, Server, SftpError};

/// Transfers share a connection, since each spends most of its time waiting for answers.
const SESSIONS_PER_CONNECTION: usize = 4;
const IDLE_TIME_MAX: Duration = Duration::from_secs(30);
/// A firewall may have dropped a connection that has been quiet for longer, so it is tried first.
const TRUSTED_QUIET_TIME: Duration = Duration::from_secs(2);
/// The wait after a host key that is not pinned, and after a further connection has failed.
const RECONNECT_WAIT: Duration = Duration::from_mins(1);
/// The wait after the login of a further connection was refused, which may count against the account.
const FURTHER_LOGIN_WAIT: Duration = Duration::from_hours(6);

pub struct Pool {
    server: Server,
    account: Arc<Account>,
    metrics: TransferMetrics,
    /// It makes those who wait for a session take turns.
    sessions: Arc<Semaphore>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    connections: Vec<Arc<Connection>>,
    is_connecting: bool,
    /// Why the latest first connection failed, and when.
    failure: Option<(SftpError, Instant)>,
    no_further_until: Option<Instant>,
    /// That of the host key which was last accepted.
    key_kind: Option<Algorithm>,
}

/// The use of a connection, until it is dropped.
pub struct Session {
    connection: Arc<Connection>,
    pool: Arc<Pool>,
    _turn: OwnedSemaphorePermit,
}

impl Deref for Session {
    type Target = Arc<Connection>;

    fn deref(&self) -> &Arc<Connection> {
        &self.connection
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.connection.users.fetch_sub(1, Relaxed);
        self.pool.changed.notify_waiters();
    }
}

impl Pool {
    /// It connects when it is first used.
    pub fn new(server: &Server, metrics: TransferMetrics) -> Arc<Pool> {
        let sessions = server.connections as usize * SESSIONS_PER_CONNECTION;
        Arc::new(Pool {
            server: server.clone(),
            account: Account::of(server),
            metrics,
            sessions: Arc::new(Semaphore::new(sessions)),
            state: Mutex::default(),
            changed: Notify::new(),
        })
    }

    /// Waits for its turn. All who wait while a connection fails get that one error, so a hung server
    /// costs them one time-out and not one each.
    pub async fn session(self: &Arc<Self>) -> Result<Session, SftpError> {
        let asked_at = Instant::now();
        loop {
            let turn = self.sessions.clone().acquire_owned().await.expect("it is never closed");
            let connection = loop {
                let mut changed = pin!(self.changed.notified());
                changed.as_mut().enable();
                match self.take(asked_at)? {
                    Some(connection) => break connection,
                    None => changed.await,
                }
            };
            let session = Session { connection, pool: self.clone(), _turn: turn };
            if self.is_alive(&session).await {
                return Ok(session);
            }
        }
    }

    /// Counts a user of the least busy connection, if one has room. Opens another if all are busy.
    fn take(self: &Arc<Self>, asked_at: Instant) -> Result<Option<Arc<Connection>>, SftpError> {
        let mut state = lock(&self.state);
        state.connections.retain(|it| !it.has_ended());
        let best = state.connections.iter().min_by_key(|it| it.users.load(Relaxed)).cloned();
        let should_connect = match &best {
            Some(best) => {
                best.users.load(Relaxed) > 0
                    && state.connections.len() < self.server.connections as usize
                    && state.no_further_until.is_none_or(|until| Instant::now() > until)
            }
            None => {
                if let Some((error, at)) = &state.failure {
                    let is_host_key = error.needs_a_person() && error.cause != Cause::LoginRefused;
                    if *at > asked_at || is_host_key && at.elapsed() < RECONNECT_WAIT {
                        return Err(error.clone());
                    }
                }
                self.account.check()?;
                true
            }
        };
        if should_connect && !state.is_connecting {
            state.is_connecting = true;
            spawn(self.clone().add_connection(best.is_some())).detach();
        }
        let best = best.filter(|it| it.users.load(Relaxed) < SESSIONS_PER_CONNECTION);
        Ok(best.inspect(|it| _ = it.users.fetch_add(1, Relaxed)))
    }

    async fn is_alive(&self, connection: &Arc<Connection>) -> bool {
        if connection.quiet_for() < TRUSTED_QUIET_TIME {
            return true;
        }
        let (connection, limit) = (connection.clone(), self.server.connect_timeout);
        let probe = async move {
            if timeout(limit, connection.stat(".")).await.is_err() {
                connection.abort(Cause::ConnectionLost);
            }
            !connection.has_ended()
        };
        spawn(probe).await
    }

    async fn add_connection(self: Arc<Self>, is_further: bool) {
        let connected = self.connect(is_further).await;
        let mut state = lock(&self.state);
        state.is_connecting = false;
        match connected {
            Ok(connection) => {
                let connection = Arc::new(connection);
                tokio::spawn(close_when_idle(Arc::downgrade(&self), Arc::downgrade(&connection)));
                state.connections.push(connection);
                state.failure = None;
            }
            // The server may limit sessions. The work goes on with the connections that there are.
            Err(error) if is_further => {
                tracing::info!("no further connection is opened for now: {error}");
                let is_login = error.cause == Cause::LoginRefused;
                let wait = if is_login { FURTHER_LOGIN_WAIT } else { RECONNECT_WAIT };
                state.no_further_until = Some(Instant::now() + wait);
            }
            Err(error) => state.failure = Some((error, Instant::now())),
        }
        self.changed.notify_waiters();
    }

    async fn connect(&self, is_further: bool) -> Result<Connection, SftpError> {
        let server = &self.server;
        let likely = lock(&self.state).key_kind.clone();
        let (outcome, transport) = match handshake::connect(server, likely.as_ref()).await {
            Ok(Handshake::Trusted(transport)) => ("opened", Ok(*transport)),
            Ok(Handshake::Untrusted(shown)) => {
                ("untrusted", Err(handshake::untrusted(server, &shown)))
            }
            Err(error) => ("failed", Err(error)),
        };
        self.metrics.count_connection(outcome);
        let mut transport = transport?;
        lock(&self.state).key_kind = Some(transport.host_key.algorithm());
        let login = self.account.log_in(&mut transport, server, is_further).await;
        self.metrics.count_login(match &login {
            Ok(()) => "accepted",
            Err(error) if error.cause == Cause::LoginRefused => "refused",
            Err(_) => "failed",
        });
        login?;
        Connection::start(transport, server, self.metrics.clone()).await
    }
}

async fn close_when_idle(pool: Weak<Pool>, connection: Weak<Connection>) {
    let mut wait = IDLE_TIME_MAX;
    loop {
        sleep(wait).await;
        let (Some(pool), Some(connection)) = (pool.upgrade(), connection.upgrade()) else { return };
        wait = IDLE_TIME_MAX.saturating_sub(connection.quiet_for()).max(TRUSTED_QUIET_TIME);
        {
            let mut state = lock(&pool.state);
            if connection.users.load(Relaxed) > 0 || connection.quiet_for() < IDLE_TIME_MAX {
                continue;
            }
            state.connections.retain(|it| !Arc::ptr_eq(it, &connection));
        }
        return connection.close().await;
    }
}
