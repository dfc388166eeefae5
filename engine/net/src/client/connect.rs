//! Opens a connection: name look-up, TCP, a proxy's tunnel, TLS.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use consign_reactor::cpu::Work;
use consign_reactor::{TcpStream, pool};
use url::{Host, Url};

use super::error::Fault;
use super::message::{Proxy, Request, authority};
use crate::head;
use crate::wait::within;
use crate::wire::{HandshakeError, Wire};

/// OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
const WRONG_HOST_CODES: [i32; 2] = [62, 64];
const ADDRESSES_TRIED_MAX: usize = 4;

pub(super) async fn open(request: &Request<'_>) -> Result<Wire, Fault> {
    let limit = request.connect_timeout;
    let steps = async {
        let mut wire = dial(request.proxy.map_or(request.url, |proxy| proxy.url), limit).await?;
        if !request.is_secure() {
            return Ok(wire);
        }
        if let Some(proxy) = request.proxy {
            tunnel(&mut wire, request.url, proxy).await?;
        }
        secure(wire, request).await
    };
    within(limit, steps).await.unwrap_or(Err(Fault::ConnectTimeout(limit)))
}

async fn dial(url: &Url, limit: Duration) -> Result<Wire, Fault> {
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
    let mut fault = Fault::Resolve(io::Error::other("it has no address"));
    for address in &addresses {
        fault = match within(limit / addresses.len() as u32, TcpStream::connect(*address)).await {
            Some(Ok(stream)) => return Ok(Wire::plain(stream)),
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

async fn secure(wire: Wire, request: &Request<'_>) -> Result<Wire, Fault> {
    let tls = request.tls.ok_or_else(|| Fault::Request("it has no TLS settings".to_owned()))?;
    let host = request.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let session = tls.session(host).map_err(|error| Fault::Request(error.to_string()))?;
    wire.secure(session, Work::Accepted).await.map_err(|error| match error {
        HandshakeError::Certificate(verdict) if WRONG_HOST_CODES.contains(&verdict.as_raw()) => {
            Fault::WrongHost(verdict.to_string())
        }
        HandshakeError::Certificate(verdict) => Fault::Untrusted(verdict.to_string()),
        HandshakeError::Protocol(reason) => Fault::Handshake(reason),
    })
}
