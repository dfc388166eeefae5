//! TCP connections.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::{AsyncRead, AsyncWrite};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};
use tokio::io::Interest;

use crate::backend::Backend;

pub struct TcpStream(Stream);

enum Stream {
    Glommio(glommio::net::TcpStream),
    Tokio(tokio::net::TcpStream),
}

impl TcpStream {
    /// Small writes go out at once.
    pub async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
        match Backend::current() {
            Backend::IoUring => {
                let stream = glommio::net::TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Ok(TcpStream(Stream::Glommio(stream)))
            }
            Backend::Epoll => {
                let stream = tokio::net::TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Ok(TcpStream(Stream::Tokio(stream)))
            }
        }
    }

    /// Takes over a connection that another thread has accepted.
    pub fn from_std(stream: std::net::TcpStream) -> io::Result<TcpStream> {
        Ok(TcpStream(match Backend::current() {
            Backend::IoUring => Stream::Glommio(socket2::Socket::from(stream).into()),
            Backend::Epoll => {
                stream.set_nonblocking(true)?;
                Stream::Tokio(tokio::net::TcpStream::from_std(stream)?)
            }
        }))
    }

    /// Whether the peer has sent something or closed. It asks the kernel, since the reactor may not have
    /// looked yet.
    pub fn is_readable(&self) -> bool {
        let socket = match &self.0 {
            #[expect(unsafe_code, reason = "glommio's socket has no `AsFd`")]
            // SAFETY: `stream` keeps the descriptor open for as long as this call lasts.
            Stream::Glommio(stream) => unsafe { BorrowedFd::borrow_raw(stream.as_raw_fd()) },
            Stream::Tokio(stream) => stream.as_fd(),
        };
        let peeked = rustix::net::recv(socket, &mut [0], RecvFlags::PEEK | RecvFlags::DONTWAIT);
        peeked != Err(Errno::WOULDBLOCK)
    }

    pub fn poll_read(
        &mut self,
        context: &mut Context<'_>,
        space: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        match &mut self.0 {
            Stream::Glommio(stream) => Pin::new(stream).poll_read(context, space),
            Stream::Tokio(stream) => loop {
                match rustix::net::recv(&*stream, &mut *space, RecvFlags::empty()) {
                    Err(Errno::WOULDBLOCK) => clear_readiness(stream, Interest::READABLE),
                    result => return Poll::Ready(Ok(result?.0)),
                }
                ready!(stream.poll_read_ready(context))?;
            },
        }
    }

    pub fn poll_write(
        &mut self,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match &mut self.0 {
            Stream::Glommio(stream) => Pin::new(stream).poll_write(context, bytes),
            Stream::Tokio(stream) => loop {
                match rustix::net::send(&*stream, bytes, SendFlags::NOSIGNAL) {
                    Err(Errno::WOULDBLOCK) => clear_readiness(stream, Interest::WRITABLE),
                    result => return Poll::Ready(Ok(result?)),
                }
                ready!(stream.poll_write_ready(context))?;
            },
        }
    }

    /// Ends our side of the connection.
    pub async fn shutdown_write(&self) -> io::Result<()> {
        match &self.0 {
            Stream::Glommio(stream) => Ok(stream.shutdown(std::net::Shutdown::Write).await?),
            Stream::Tokio(stream) => {
                Ok(rustix::net::shutdown(stream, rustix::net::Shutdown::Write)?)
            }
        }
    }
}

/// Tells tokio that the socket is not ready, so that it waits for the next event.
fn clear_readiness(stream: &tokio::net::TcpStream, interest: Interest) {
    let _ = stream.try_io::<()>(interest, || Err(io::ErrorKind::WouldBlock.into()));
}
