//! A connection, with or without TLS, and the bytes read from it ahead of need.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, Read, Write};

use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes, BytesMut};

use consign_reactor::TcpStream;
use consign_reactor::cpu::{self, Work};
use openssl::ssl::{self, ErrorCode, Ssl, SslRef, SslStream};
use openssl::x509::X509;

use crate::socket::{Socket, TlsSocket, polled};
use crate::tls_failure::{self, TlsFailure};

pub(crate) const READ_SIZE_MAX: usize = 128 * 1024;
/// What is read with a head is held until the request is let in, so it is kept small.
const FILL_SIZE_MAX: usize = 24 * 1024;

thread_local! {
    /// All connections of a core read through this, so a waiting one needs no buffer of its own.
    static SCRATCH: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_SIZE_MAX].into());
}

pub(crate) struct Wire {
    transport: Transport,
    pub ahead: BytesMut,
}

enum Transport {
    Plain(Socket),
    Tls { tls: SslStream<TlsSocket>, certificate_refusal: Option<String> },
}

impl Wire {
    pub fn plain(stream: TcpStream) -> Self {
        let socket = Socket { stream, waker: Waker::noop().clone() };
        Self { transport: Transport::Plain(socket), ahead: BytesMut::new() }
    }

    /// Shakes hands, in the role that `ssl` has been given.
    pub async fn secure(self, ssl: Ssl, work: Work) -> Result<Self, TlsFailure> {
        self.secure_and_inspect(ssl, work, |_| {}).await
    }

    /// As [`Self::secure`]. `inspect` sees the session when the handshake has ended, well or badly.
    pub async fn secure_and_inspect(
        self,
        ssl: Ssl,
        work: Work,
        inspect: impl FnOnce(&SslRef),
    ) -> Result<Self, TlsFailure> {
        let Transport::Plain(socket) = self.transport else {
            return Err(TlsFailure::Other("the connection already has TLS".to_owned()));
        };
        let mut tls = SslStream::new(ssl, TlsSocket::new(socket))
            .map_err(|error| TlsFailure::Other(error.to_string()))?;
        let shaken = loop {
            // Any step may take an operation with a private key.
            cpu::wait_for_turn(work).await;
            tls.get_mut().socket.waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
            match cpu::compute_now(|| tls.do_handshake()) {
                Err(error) if must_wait(&error) => woken().await,
                result => break result,
            }
        };
        inspect(tls.ssl());
        shaken.map_err(|error| TlsFailure::of_handshake(&error, tls.ssl()))?;
        let transport = Transport::Tls { tls, certificate_refusal: None };
        Ok(Self { transport, ahead: BytesMut::new() })
    }

    /// The alert with which the peer has refused our certificate after the handshake. In TLS 1.3 a
    /// client's handshake ends before the server has judged its certificate.
    pub fn certificate_refusal(&self) -> Option<&str> {
        match &self.transport {
            Transport::Plain(_) => None,
            Transport::Tls { certificate_refusal, .. } => certificate_refusal.as_deref(),
        }
    }

    pub fn peer_certificate(&self) -> Option<X509> {
        match &self.transport {
            Transport::Plain(_) => None,
            Transport::Tls { tls, .. } => tls.ssl().peer_certificate(),
        }
    }

    /// Up to `limit` bytes, or none at the end of the stream.
    pub async fn read(&mut self, limit: usize) -> io::Result<Bytes> {
        if !self.ahead.is_empty() {
            return Ok(self.ahead.split_to(limit.min(self.ahead.len())).freeze());
        }
        let mut piece = Bytes::new();
        poll_fn(|cx| {
            self.transport.poll_read(cx, limit, |bytes| piece = Bytes::copy_from_slice(bytes))
        })
        .await?;
        Ok(piece)
    }

    /// Adds to `ahead`, and returns how much: 0 at the end of the stream.
    pub fn poll_fill(&mut self, cx: &Context<'_>) -> Poll<io::Result<usize>> {
        self.transport.poll_read(cx, FILL_SIZE_MAX, |bytes| self.ahead.extend_from_slice(bytes))
    }

    pub async fn fill(&mut self) -> io::Result<usize> {
        poll_fn(|cx| self.poll_fill(cx)).await
    }

    /// Whether anything has come, be it bytes or the end.
    pub fn is_readable(&mut self) -> bool {
        // TLS may have read a record ahead.
        let is_tls = matches!(self.transport, Transport::Tls { .. });
        self.transport.socket().stream.is_readable()
            || is_tls && self.poll_fill(&Context::from_waker(Waker::noop())).is_ready()
    }

    /// For between exchanges, so that an idle connection holds no buffer.
    pub fn free_buffer(&mut self) {
        if self.ahead.is_empty() {
            self.ahead = BytesMut::new();
        }
    }

    /// The last bytes may wait here until the next write, read or flush.
    pub fn poll_write(&mut self, cx: &Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.poll_flush(cx))?;
        polled(match &mut self.transport {
            Transport::Plain(socket) => socket.write(bytes),
            Transport::Tls { tls, .. } => tls.write(bytes),
        })
    }

    /// Ready once the kernel has all that was written.
    pub fn poll_flush(&mut self, cx: &Context<'_>) -> Poll<io::Result<()>> {
        self.transport.socket().waker.clone_from(cx.waker());
        match &mut self.transport {
            Transport::Plain(_) => Poll::Ready(Ok(())),
            Transport::Tls { tls, .. } => polled(tls.get_mut().drain()),
        }
    }

    /// Writes at least one byte, and returns how many.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match poll_fn(|cx| self.poll_write(cx, bytes)).await? {
            0 => Err(io::ErrorKind::WriteZero.into()),
            count => Ok(count),
        }
    }

    pub async fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = self.write(bytes).await?;
            bytes.advance(count);
        }
        poll_fn(|cx| self.poll_flush(cx)).await
    }

    /// Tells the peer that nothing more will come, as far as it still listens.
    pub async fn finish_writing(&mut self) {
        if let Transport::Tls { tls, .. } = &mut self.transport {
            let _ = tls.shutdown();
        }
        self.half_close().await;
    }

    /// Ends our side of the TCP connection, and adds no byte to those that the peer has to read.
    pub async fn half_close(&mut self) {
        let _ = self.transport.socket().stream.shutdown_write().await;
    }

    /// Reads and drops what comes, without decrypting it.
    pub async fn discard(&mut self) -> io::Result<usize> {
        let socket = self.transport.socket();
        poll_fn(|cx| {
            socket.waker.clone_from(cx.waker());
            SCRATCH.with_borrow_mut(|scratch| polled(socket.read(scratch)))
        })
        .await
    }
}

impl Transport {
    fn socket(&mut self) -> &mut Socket {
        match self {
            Self::Plain(socket) => socket,
            Self::Tls { tls, .. } => &mut tls.get_mut().socket,
        }
    }

    fn poll_read(
        &mut self,
        cx: &Context<'_>,
        limit: usize,
        take: impl FnOnce(&[u8]),
    ) -> Poll<io::Result<usize>> {
        self.socket().waker.clone_from(cx.waker());
        SCRATCH.with_borrow_mut(|scratch| {
            let space = &mut scratch[..limit.min(READ_SIZE_MAX)];
            let count = ready!(polled(match self {
                Self::Plain(socket) => socket.read(space),
                Self::Tls { tls, certificate_refusal } => {
                    read_records(tls, space).map_err(|it| simplified(it, certificate_refusal))
                }
            }))?;
            take(&space[..count]);
            Poll::Ready(Ok(count))
        })
    }
}

/// One TLS read gives one record of at most 16 KiB. Large bodies go faster in larger pieces.
fn read_records(tls: &mut SslStream<TlsSocket>, space: &mut [u8]) -> io::Result<usize> {
    const RECORD_SIZE: usize = 16 * 1024;
    let mut filled = tls.read(space)?;
    while filled > 0 && filled % RECORD_SIZE == 0 && filled < space.len() {
        match tls.read(&mut space[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// Returns when the task is next polled. Whoever is to wake it must have its waker already.
async fn woken() {
    let mut has_waited = false;
    poll_fn(
        |_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

fn must_wait(error: &ssl::Error) -> bool {
    matches!(error.code(), ErrorCode::WANT_READ | ErrorCode::WANT_WRITE)
}

/// Words a failed read for people, and keeps it if it is the peer's verdict on our certificate.
fn simplified(error: io::Error, certificate_refusal: &mut Option<String>) -> io::Error {
    let Some(inner) = error.get_ref().and_then(|inner| inner.downcast_ref::<ssl::Error>()) else {
        return error;
    };
    let reason = tls_failure::reason(inner);
    let error = io::Error::other(format!("TLS: {reason}"));
    if tls_failure::is_about_our_certificate(inner) {
        *certificate_refusal = Some(reason);
    }
    error
}
