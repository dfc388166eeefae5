//! One SFTP connection that is logged in. Several transfers may use it at once.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use consign_connector_remote::{Task, lock, spawn};
use consign_hub::{OpenSession, TransferMetrics};
use futures_lite::future::or;
use russh::{ChannelMsg, Disconnect};
use russh_sftp::client::error::Error;
use russh_sftp::client::{Config, RawSftpSession};
use russh_sftp::extensions;
use tokio::io::{duplex, split};
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::dialects::{PACKET_BYTES_MAX, adapt_answer, adapt_request, relay};
use super::handshake::{Transport, timed_out};
use super::{Cause, Server, SftpError};

/// Every server takes reads and writes of this size.
const CHUNK_BYTES_MIN: u64 = 32 << 10;
/// For a server that says that it takes more.
const CHUNK_BYTES_MAX: u64 = 128 << 10;
/// What all transfers of one connection have asked for or sent, and have no answer to yet.
const WINDOW_BYTES: usize = 2 << 20;
/// While the server answers other requests, one may wait for so many time-outs.
const TIMEOUTS_PER_REQUEST_MAX: u32 = 10;
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connection {
    pub(super) sftp: RawSftpSession,
    pub(super) runtime: Handle,
    /// As errors name it.
    pub(super) server: String,
    pub(super) chunk_bytes: usize,
    pub(super) can_sync: AtomicBool,
    /// How many sessions the pool has handed out for it.
    pub(super) users: AtomicUsize,
    pub(super) metrics: TransferMetrics,
    timeout: Duration,
    last_answer: Arc<Mutex<Instant>>,
    /// Why it has ended, once it has.
    end: watch::Sender<Option<Cause>>,
    transport: Transport,
    _relay: Task<()>,
    _counted: OpenSession,
}

impl Connection {
    /// Starts SFTP after the login. It must run on the `remote` threads.
    pub(super) async fn start(
        transport: Transport,
        server: &Server,
        metrics: TransferMetrics,
    ) -> Result<Self, SftpError> {
        let started =
            timeout(server.connect_timeout, Self::negotiate(transport, server, metrics)).await;
        started.map_err(|_| timed_out(server, "start SFTP on"))?.ok_or_else(|| {
            let text = format!(
                "{} accepts the login, and does not start SFTP; if that keeps happening, ask its \
                 operator whether the account may use SFTP, and with how many sessions",
                server.name()
            );
            SftpError::new(Cause::HandshakeFailed, text)
        })
    }

    async fn negotiate(
        transport: Transport,
        server: &Server,
        metrics: TransferMetrics,
    ) -> Option<Self> {
        let mut channel = transport.ssh.channel_open_session().await.ok()?;
        channel.request_subsystem(true, "sftp").await.ok()?;
        loop {
            match channel.wait().await? {
                ChannelMsg::Success => break,
                ChannelMsg::Failure | ChannelMsg::Close => return None,
                _ => {}
            }
        }
        let (library_end, relay_end) = duplex(2 * CHUNK_BYTES_MAX as usize);
        let (requests, to_library) = split(relay_end);
        let (answers, to_server) = split(channel.into_stream());
        let last_answer = Arc::new(Mutex::new(Instant::now()));
        let end = watch::Sender::new(None);
        let (answered, ended) = (last_answer.clone(), end.clone());
        let relay = spawn(async move {
            let on_answer = |packet: &mut Vec<u8>| {
                *lock(&answered) = Instant::now();
                adapt_answer(packet);
            };
            let inward = relay(answers, to_library, on_answer);
            let _ = or(inward, relay(requests, to_server, adapt_request)).await;
            ended.send_modify(|end| _ = end.get_or_insert(Cause::ConnectionLost));
        });
        let longest_wait = server.timeout.saturating_mul(TIMEOUTS_PER_REQUEST_MAX);
        let config = Config {
            max_packet_len: PACKET_BYTES_MAX,
            request_timeout_secs: longest_wait.max(server.connect_timeout).as_secs() + 1,
            ..Config::default()
        };
        let sftp = RawSftpSession::new_with_config(library_end, config);
        let offered = sftp.init().await.ok()?.extensions;
        let limits = match offered.contains_key(extensions::LIMITS) {
            true => sftp.limits().await.ok(),
            false => None,
        };
        let stated = limits.map(|it| it.max_read_len.min(it.max_write_len)).filter(|it| *it > 0);
        Some(Self {
            sftp,
            runtime: Handle::current(),
            server: server.name(),
            chunk_bytes: stated.map_or(CHUNK_BYTES_MIN, |it| it.clamp(1024, CHUNK_BYTES_MAX))
                as usize,
            can_sync: offered.contains_key(extensions::FSYNC).into(),
            users: AtomicUsize::new(0),
            timeout: server.timeout,
            last_answer,
            end,
            transport,
            _relay: relay,
            _counted: metrics.open_session(),
            metrics,
        })
    }

    /// Makes one request, from any thread. `action` completes "cannot …".
    pub(super) async fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, Error>>,
        action: impl FnOnce() -> String,
    ) -> Result<T, SftpError> {
        let answer = async {
            match request.await {
                Ok(answer) => Ok(Ok(answer)),
                Err(Error::Status(status)) => Ok(Err(status)),
                Err(Error::Timeout) => Err(Cause::Timeout),
                Err(_) => Err(Cause::ConnectionLost),
            }
        };
        let mut race = pin!(or(answer, async { Err(self.silence().await) }));
        // The time-outs, ours and the library's, need tokio's timers.
        let raced = poll_fn(|context| {
            let _timers = self.runtime.enter();
            race.as_mut().poll(context)
        });
        let cause = match raced.await {
            Ok(answer) => {
                return answer.map_err(|it| SftpError::of_status(&it, &self.server, &action()));
            }
            Err(cause) => self.abort(cause),
        };
        let why = match cause {
            Cause::Timeout => format!(
                "it has not answered for {}; check the server, or raise `timeout`",
                humantime::format_duration(self.timeout)
            ),
            _ => "the connection was lost; if that keeps happening, check the network".into(),
        };
        Err(SftpError::new(cause, format!("cannot {} on {}: {why}", action(), self.server)))
    }

    /// Completes when no answer can be expected any more. A request may wait behind others on a slow
    /// line, so the time counts from the latest answer to any of them.
    async fn silence(&self) -> Cause {
        let ended = async {
            let _ = self.end.subscribe().wait_for(Option::is_some).await;
            Cause::ConnectionLost
        };
        let timed_out = async {
            let mut since = Instant::now();
            loop {
                sleep_until(since + self.timeout).await;
                match *lock(&self.last_answer) {
                    latest if latest > since => since = latest,
                    _ => return Cause::Timeout,
                }
            }
        };
        or(ended, timed_out).await
    }

    /// Cuts the connection. Returns the first cause for which it has ended.
    pub(super) fn abort(&self, mut cause: Cause) -> Cause {
        self.end.send_modify(|end| cause = *end.get_or_insert(cause));
        self.transport.socket.close();
        cause
    }

    /// Tells the server that we are leaving, so that it frees the session at once.
    pub(super) async fn close(&self) {
        let farewell = async {
            let _ = self.transport.ssh.disconnect(Disconnect::ByApplication, "", "").await;
            self.silence().await
        };
        let _ = timeout(FAREWELL_TIMEOUT, farewell).await;
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub(super) fn quiet_for(&self) -> Duration {
        lock(&self.last_answer).elapsed()
    }

    /// Whether the server has the extension for it, and has not refused it so far.
    pub fn can_sync(&self) -> bool {
        self.can_sync.load(Ordering::Relaxed)
    }

    /// How many reads or writes one transfer may have under way now.
    pub(super) fn requests_per_transfer(&self) -> usize {
        (WINDOW_BYTES / self.chunk_bytes / self.users.load(Ordering::Relaxed).max(1)).max(1)
    }
}
