//! Cuts a channel's bytes into SFTP requests, and sends the answers.
//!
//! The library's own loop takes a packet of any size, and reads on after a framing error, where it
//! could take a file's bytes for requests.

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use russh::server::Msg;
use russh::{Channel, ChannelMsg};
use russh_sftp::protocol::{Packet, StatusCode};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::session::Session;

/// Of one read or write. OpenSSH's server has the same limit, so no client needs more.
pub(super) const DATA_BYTES_MAX: usize = 256 << 10;
pub(super) const PACKET_BYTES_MAX: usize = DATA_BYTES_MAX + 1024;
/// Answers to requests that came together are sent together, up to this size.
const BATCH_BYTES: usize = 16 << 10;
/// When the server stops, a client gets this long for the rename or delete that follows a transfer.
const PAUSE_BEFORE_STOP: Duration = Duration::from_millis(250);
const CLOSE_TIME_MAX: Duration = Duration::from_secs(1);

/// Why a session ends. The text is for the client.
#[derive(Debug, thiserror::Error)]
pub(super) enum Ending {
    #[error("the client has left")]
    ByClient,
    #[error("there has been no request for too long")]
    Idle,
    #[error("the server is stopping; connect again shortly")]
    Stopping,
    #[error("this login is no longer valid")]
    Revoked,
    #[error("an SFTP packet is empty or over {PACKET_BYTES_MAX} bytes")]
    BadPacket,
}

/// `connection` closes when the connection has ended. A request is never cut short by that, so
/// that nothing is left half stored.
pub(super) async fn serve(
    mut session: Session,
    mut channel: Channel<Msg>,
    mut connection: watch::Receiver<()>,
) -> Ending {
    let ending = match answer_requests(&mut session, &mut channel, &mut connection).await {
        Ok(never) => match never {},
        Err(ending) => ending,
    };
    drop(session);
    let close = async {
        channel.exit_status(u32::from(!matches!(ending, Ending::ByClient))).await?;
        channel.eof().await?;
        channel.close().await
    };
    let _ = timeout(CLOSE_TIME_MAX, close).await;
    ending
}

async fn answer_requests(
    session: &mut Session,
    channel: &mut Channel<Msg>,
    connection: &mut watch::Receiver<()>,
) -> Result<std::convert::Infallible, Ending> {
    let (mut input, mut output) = (BytesMut::new(), BytesMut::new());
    loop {
        let idle_timeout = session.server.settings().idle_timeout;
        let request = next_request(&mut input)?;
        let is_waiting = request.is_none();
        if let Some(request) = request {
            if !session.is_login_valid() {
                return Err(Ending::Revoked);
            }
            let answer = Bytes::try_from(answer(session, request).await);
            output.extend_from_slice(&answer.or(Err(Ending::BadPacket))?);
        }
        if output.len() >= BATCH_BYTES || is_waiting && !output.is_empty() {
            tokio::select! {
                biased;
                sent = channel.data_bytes(output.split()) => sent.or(Err(Ending::ByClient))?,
                _ = connection.changed() => return Err(Ending::ByClient),
                () = sleep(idle_timeout) => return Err(Ending::Idle),
            }
        }
        if is_waiting {
            let stop = async {
                session.server.stopping().await;
                sleep(PAUSE_BEFORE_STOP).await;
            };
            tokio::select! {
                biased;
                data = next_data(channel) => input.extend_from_slice(&data?),
                _ = connection.changed() => return Err(Ending::ByClient),
                () = sleep(idle_timeout) => return Err(Ending::Idle),
                () = stop, if !session.has_transfer() => return Err(Ending::Stopping),
            }
        }
    }
}

async fn next_data(channel: &mut Channel<Msg>) -> Result<Bytes, Ending> {
    loop {
        match channel.wait().await {
            Some(ChannelMsg::Data { data }) => return Ok(data),
            Some(ChannelMsg::Eof | ChannelMsg::Close) | None => return Err(Ending::ByClient),
            Some(_) => {}
        }
    }
}

/// The first packet without its length, once all of it is there.
fn next_request(input: &mut BytesMut) -> Result<Option<Bytes>, Ending> {
    let Some(length) = input.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) as usize) else {
        return Ok(None);
    };
    if !(1..=PACKET_BYTES_MAX).contains(&length) {
        return Err(Ending::BadPacket);
    }
    if input.len() < 4 + length {
        input.reserve(4 + length - input.len());
        return Ok(None);
    }
    input.advance(4);
    Ok(Some(input.split_to(length).freeze()))
}

async fn answer(session: &mut Session, mut request: Bytes) -> Packet {
    // Every request has its number after the byte for its type.
    let id = request.slice(1..).try_get_u32().unwrap_or_default();
    match Packet::try_from(&mut request) {
        Ok(request) => session.answer(request).await,
        Err(_) => {
            // It may have been a write, without which no open upload is whole.
            session.break_uploads();
            Packet::error(id, StatusCode::BadMessage)
        }
    }
}
