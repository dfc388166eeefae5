//! One SSH connection: its login, and its channels, which can only be SFTP sessions.

use std::collections::HashMap;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use consign_config::Secret;
use consign_hub::{AuditKind, AuditRecord};
use russh::keys::PublicKey;
use russh::server::{
    Auth, ChannelOpenHandle, Config, Handler, Msg, PublicKeyOffer, Session as SshSession,
    VerifiedPublicKey, start_stream,
};
use russh::{Channel, ChannelId, Disconnect, Error, MethodKind, Pty};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::client_address::client_address;
use super::connection_table::Entry;
use super::login::{Credential, Login, LoginFailure};
use super::packets::{self, Ending};
use super::session::Session;
use super::state::ServerState;

pub(super) const LOGIN_METHODS: &[MethodKind] = &[MethodKind::PublicKey, MethodKind::Password];
const LOGIN_TIME_MAX: Duration = Duration::from_secs(30);
/// For the client to read why it is disconnected.
const FAREWELL_TIME_MAX: Duration = Duration::from_secs(1);
/// A channel can be closed while its session still stores a file, so these can outnumber the channels.
const SESSIONS_MAX: usize = 16;

pub(super) async fn serve(
    server: Arc<ServerState>,
    ssh: Arc<Config>,
    mut stream: TcpStream,
    peer: IpAddr,
) {
    let Some(from) = client_address(&server, &mut stream, peer).await else { return };
    let _ = stream.set_nodelay(true);
    server.metrics.count_connection("opened");
    let (entry, mut logged_in) = Entry::new(server.clone(), from);
    let (sftp_channels, mut new_channels) = mpsc::channel(SESSIONS_MAX);
    let handler = Connection {
        server: server.clone(),
        from,
        entry,
        login: None,
        failure: None,
        channels: HashMap::new(),
        sftp_channels,
    };
    let login_deadline = Instant::now() + LOGIN_TIME_MAX;
    let started = tokio::select! {
        started = timeout_at(login_deadline, start_stream(ssh, stream, handler)) => started,
        _ = &mut logged_in => return,
        _ = server.stopping() => return,
    };
    let Ok(Ok((handle, protocol))) = started else { return };
    // Its receivers learn that the connection has ended when this is dropped.
    let is_open = watch::Sender::new(());
    let mut sessions = JoinSet::new();
    {
        let mut protocol = pin!(protocol);
        let mut is_anonymous = true;
        let ending = loop {
            let has_no_session = sessions.is_empty();
            tokio::select! {
                _ = &mut protocol => break None,
                login = &mut logged_in, if is_anonymous => match login {
                    Ok(()) => is_anonymous = false,
                    Err(_) => break None,
                },
                () = sleep_until(login_deadline), if is_anonymous => break None,
                () = sleep(server.settings().idle_timeout), if has_no_session => break Some(Ending::Idle),
                _ = server.stopping(), if has_no_session => break Some(Ending::Stopping),
                Some((channel, login)) = new_channels.recv(), if sessions.len() < SESSIONS_MAX => {
                    let session = Session::new(server.clone(), login);
                    sessions.spawn(packets::serve(session, channel, is_open.subscribe()));
                }
                Some(ended) = sessions.join_next() => match ended {
                    Ok(Ending::ByClient) => {}
                    // Another session may still be in use.
                    Ok(Ending::Idle | Ending::Stopping) if !sessions.is_empty() => {}
                    ended => break ended.ok(),
                },
            }
        };
        if let Some(ending) = ending {
            let farewell =
                handle.disconnect(Disconnect::ByApplication, ending.to_string(), "".into());
            let _ = timeout(FAREWELL_TIME_MAX, async { tokio::join!(farewell, protocol) }).await;
        }
    }
    drop(is_open);
    while sessions.join_next().await.is_some() {}
}

struct Connection {
    server: Arc<ServerState>,
    from: IpAddr,
    entry: Entry,
    login: Option<Login>,
    /// The latest, with its user name.
    failure: Option<(String, LoginFailure)>,
    /// Those that have not asked for SFTP yet.
    channels: HashMap<ChannelId, Channel<Msg>>,
    sftp_channels: mpsc::Sender<(Channel<Msg>, Login)>,
}

impl Connection {
    fn check(&mut self, user: &str, credential: Credential) -> Option<Login> {
        let login = Login::attempt(&self.server, user, credential, self.from);
        login.inspect_err(|failure| self.failure = Some((user.to_owned(), *failure))).ok()
    }

    fn log_in(&mut self, user: &str, credential: Credential) -> Result<Auth, Error> {
        self.login = self.check(user, credential);
        Ok(answer(self.login.is_some()))
    }

    fn audit_record(&self, user: &str, action: &str) -> AuditRecord {
        let user = format!("sftp:{user}");
        let record = AuditRecord::new(AuditKind::Login, &user, action, &self.server.name);
        AuditRecord { address: Some(self.from), ..record }
    }

    /// A partner does not wait for it: what it sends and fetches is in the messages' histories.
    fn add_to_audit(&self, record: Option<AuditRecord>) {
        if let Some(record) = record {
            let hub = self.server.hub.clone();
            tokio::task::spawn_blocking(move || hub.audit().add(record));
        }
    }

    fn refuse_command(&mut self, channel: ChannelId, ssh: &mut SshSession) -> Result<(), Error> {
        ssh.channel_failure(channel)?;
        self.channels.remove(&channel).map_or(Ok(()), |_| ssh.close(channel))
    }
}

fn key(key: &PublicKey) -> Credential {
    Credential::Key(Box::new(key.key_data().clone()))
}

/// A refusal leaves both methods open. The library would otherwise allow one password at most.
fn answer(is_accepted: bool) -> Auth {
    let methods = LOGIN_METHODS.into();
    match is_accepted {
        true => Auth::Accept,
        false => Auth::Reject { proceed_with_methods: Some(methods), partial_success: false },
    }
}

/// The library refuses whatever is not handled here, such as every kind of forwarding.
impl Handler for Connection {
    type Error = Error;

    async fn auth_password(&mut self, user: &str, password: &str) -> Result<Auth, Error> {
        self.log_in(user, Credential::Password(Secret::new(password)))
    }

    async fn auth_publickey_offered(
        &mut self,
        user: &str,
        offer: PublicKeyOffer<'_>,
    ) -> Result<Auth, Error> {
        Ok(answer(self.check(user, key(offer.public_key)).is_some()))
    }

    async fn auth_publickey(
        &mut self,
        user: &str,
        proved: VerifiedPublicKey<'_>,
    ) -> Result<Auth, Error> {
        self.log_in(user, key(proved.public_key))
    }

    async fn auth_succeeded(&mut self, ssh: &mut SshSession) -> Result<(), Error> {
        let partner = self.login.as_ref().ok_or(Error::NotAuthenticated)?.partner.clone();
        self.failure = None;
        let Err(limit) = self.entry.log_in(&partner) else {
            self.server.metrics.count_login("accepted");
            let record = self.audit_record(&partner, "sftp_login");
            self.add_to_audit(self.server.hub.audit().unless_repeated(record));
            return Ok(());
        };
        self.login = None;
        self.server.metrics.count_login("over_limit");
        tracing::warn!(
            source = %self.server.name,
            "an SFTP login of {partner} is turned away with \"{limit}\"; see `max_connections` and \
             `max_partner_connections`"
        );
        ssh.disconnect(Disconnect::TooManyConnections, &limit, "")
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut SshSession,
    ) -> Result<(), Error> {
        if self.login.is_some() {
            self.channels.insert(channel.id(), channel);
            reply.accept().await;
        }
        Ok(())
    }

    async fn channel_close(&mut self, channel: ChannelId, _: &mut SshSession) -> Result<(), Error> {
        self.channels.remove(&channel);
        Ok(())
    }

    async fn subsystem_request(
        &mut self,
        id: ChannelId,
        name: &str,
        ssh: &mut SshSession,
    ) -> Result<(), Error> {
        if name != "sftp" {
            return self.refuse_command(id, ssh);
        }
        let sftp = self.channels.remove(&id).zip(self.login.clone());
        match sftp.is_some_and(|sftp| self.sftp_channels.try_send(sftp).is_ok()) {
            true => ssh.channel_success(id),
            false => ssh.channel_failure(id),
        }
    }

    async fn shell_request(&mut self, id: ChannelId, ssh: &mut SshSession) -> Result<(), Error> {
        self.refuse_command(id, ssh)
    }

    async fn exec_request(
        &mut self,
        id: ChannelId,
        _: &[u8],
        ssh: &mut SshSession,
    ) -> Result<(), Error> {
        self.refuse_command(id, ssh)
    }

    async fn pty_request(
        &mut self,
        id: ChannelId,
        _: &str,
        _: u32,
        _: u32,
        _: u32,
        _: u32,
        _: &[(Pty, u32)],
        ssh: &mut SshSession,
    ) -> Result<(), Error> {
        ssh.channel_failure(id)
    }
}

/// Clients try several keys, so only a connection that ends without a login counts as refused.
impl Drop for Connection {
    fn drop(&mut self) {
        let Some((user, failure)) = self.failure.take() else { return };
        let Connection { server, from, .. } = &*self;
        let is_throttled = failure == LoginFailure::Throttled;
        server.metrics.count_login(if is_throttled { "throttled" } else { "refused" });
        let (source, cause) = (&server.name, failure.cause_and_remedy());
        match failure {
            // Scanners try names all day, and a mistyped one may be a password.
            LoginFailure::UnknownUser => {
                tracing::debug!(%source, "an SFTP login from {from} is refused: {cause}");
            }
            _ => {
                tracing::warn!(%source, "the SFTP login of {user} from {from} is refused: {cause}");
                let record = self.audit_record(&user, "sftp_login_failed");
                let record = AuditRecord { details: vec![cause.into()], ..record };
                self.add_to_audit(server.hub.audit().unless_flooded(record));
            }
        }
    }
}
