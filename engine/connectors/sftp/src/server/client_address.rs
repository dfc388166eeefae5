//! Where a connection comes from, also behind a TCP proxy.

use std::net::IpAddr;
use std::ops::ControlFlow;
use std::time::Duration;

use consign_net::ProxyHeaderReader;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::state::ServerState;

/// A proxy sends its header at once.
const HEADER_WAIT_MAX: Duration = Duration::from_secs(5);

/// `None` if the connection is to be closed.
pub(super) async fn client_address(
    server: &ServerState,
    stream: &mut TcpStream,
    peer: IpAddr,
) -> Option<IpAddr> {
    if !(server.settings().proxy_protocol && server.hub.config().api.trusted_proxies.contains(peer))
    {
        return Some(peer);
    }
    let read = async {
        let mut reader = ProxyHeaderReader::default();
        loop {
            match reader.push(stream.read_u8().await.ok()?) {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(client)) => return Some(client.unwrap_or(peer)),
                Err(error) => {
                    tracing::warn!(source = %server.name, "a connection from {peer} is closed: {error}");
                    return None;
                }
            }
        }
    };
    timeout(HEADER_WAIT_MAX, read).await.ok()?
}
