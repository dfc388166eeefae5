//! Opens a connection: name look-up, TCP, a proxy's tunnel, TLS.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use consign_reactor::cpu::Work;
use consign_reactor::{TcpStream, pool};
use openssl::ssl::SslRef;
use url::{Host, Url};

use super::error::Fault;
use super::message::{Proxy, Request, authority};
use super::progress::Progress;
use crate::head;
use crate::wait::within;
use crate::wire::Wire;

const ADDRESSES_TRIED_MAX: usize = 4;

pub(super) async fn open(request: &Request<'_>, progress: &mut Progress) -> Result<Wire, Fault> {
    let limit = request.connect_timeout;
    let steps = async {
        let first_hop = request.proxy.map_or(request.url, |proxy| proxy.url);
        let mut wire = dial(first_hop, limit, progress).await?;
        if !request.is_secure() {
            return Ok(wire);
        }
        if let Some(proxy) = request.proxy {
            tunnel(&mut wire, request.url, proxy).await?;
            progress.has_tunnel = true;
        }
        secure(wire, request, progress).await
    };
    within(limit, steps).await.unwrap_or_else(|| {
        let has_reached_server =
            progress.has_tunnel || request.proxy.is_none() && progress.connected_to.is_some();
        Err(if has_reached_server {
            Fault::HandshakeTimeout(limit)
        } else {
            Fault::ConnectTimeout(limit)
        })
    })
}

async fn dial(url: &Url, limit: Duration, progress: &mut Progress) -> Result<Wire, Fault> {
    let port = url.port_or_known_default().unwrap_or(80);
    let mut addresses = match url.host() {
        Some(Host::Domain(name)) => pool::resolve(name, port).await.map_err(Fault::Resolve)?,
        Some(Host::Ipv4(address)) => vec![SocketAddr::from((address, port))],
        Some(Host::Ipv6(address)) => vec![SocketAddr::from((address, port))],
        None => return Err(Fault::Request("the URL names no host".to_owned())),
    };
    // The second try goes to the other family: a host's IPv6 addresses tend to be dead together.
    let other = addresses.iter().position(|it| it.is_ipv4() != addresses[0].is_ipv4());
    if let Some(other) = other {
        addresses.swap(1, other);
    }
    addresses.truncate(ADDRESSES_TRIED_MAX);
    progress.addresses.clone_from(&addresses);
    let mut fault = Fault::Resolve(io::Error::other("it has no address"));
    for address in &addresses {
        fault = match within(limit / addresses.len() as u32, TcpStream::connect(*address)).await {
            Some(Ok(stream)) => {
                progress.connected_to = Some(*address);
                return Ok(Wire::plain(stream));
            }
            Some(Err(error)) => Fault::Connect(error),
            None => Fault::ConnectTimeout(limit),
        };
    }
    Err(fault)
}

async fn tunnel(wire: &mut Wire, url: &Url, proxy: Proxy<'_>) -> Result<(), Fault> {
    let target = authority(url);
    let credentials = proxy.authorization.map(|value| format!("Proxy-Authorization: {value}\r\n"));
    let credentials = credentials.unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{credentials}\r\n");
    wire.write_all(request.as_bytes()).await.map_err(|error| Fault::Tunnel(error.to_string()))?;
    let head = head::read(wire, head::ANSWER_START)
        .await
        .map_err(|error| Fault::Tunnel(error.to_string()))?;
    match head::status(&head) {
        Some(status) if status.is_success() => Ok(()),
        Some(status) => Err(Fault::Tunnel(format!("it answered {status}"))),
        None => Err(Fault::Tunnel("its answer is not HTTP".to_owned())),
    }
}

async fn secure(wire: Wire, request: &Request<'_>, progress: &mut Progress) -> Result<Wire, Fault> {
    let tls = request.tls.ok_or_else(|| Fault::Request("it has no TLS settings".to_owned()))?;
    let host = request.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let session = tls.session(host).map_err(|error| Fault::Request(error.to_string()))?;
    let inspect = |session: &SslRef| {
        let shown = session.peer_cert_chain().into_iter().flatten();
        progress.certificates = shown.map(ToOwned::to_owned).collect();
        let cipher = session.current_cipher().filter(|_| session.is_init_finished());
        progress.protocol =
            cipher.map(|it| format!("{} with {}", session.version_str(), it.name()));
    };
    Ok(wire.secure_and_inspect(session, Work::Accepted, inspect).await?)
}
