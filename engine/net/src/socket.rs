//! A reactor's socket behind the blocking interface that OpenSSL expects.

use std::io::{self, Read, Write};
use std::task::{Context, Poll, Waker};

use consign_reactor::TcpStream;

/// Room for a record of data and a chain of certificates. Only a peer that keeps asking for
/// handshakes, and reads none, fills it.
const UNSENT_BYTES_MAX: usize = 128 * 1024;

/// `WouldBlock` means that `waker` is set.
pub(crate) struct Socket {
    pub stream: TcpStream,
    pub waker: Waker,
}

impl Read for Socket {
    fn read(&mut self, space: &mut [u8]) -> io::Result<usize> {
        let mut cx = Context::from_waker(&self.waker);
        unpolled(self.stream.poll_read(&mut cx, space))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut cx = Context::from_waker(&self.waker);
        unpolled(self.stream.poll_write(&mut cx, bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes each TLS record whole, and keeps what the kernel has no room for.
///
/// A server may ask for our certificate in the middle of a large request. OpenSSL answers while it
/// reads, and gives up the connection if it then has a record half written.
pub(crate) struct TlsSocket {
    pub socket: Socket,
    unsent: Vec<u8>,
}

impl TlsSocket {
    pub fn new(socket: Socket) -> Self {
        Self { socket, unsent: Vec::new() }
    }

    /// Succeeds once the kernel has all that was written.
    pub fn drain(&mut self) -> io::Result<()> {
        while !self.unsent.is_empty() {
            match self.socket.write(&self.unsent)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.unsent = self.unsent.split_off(count),
            }
        }
        Ok(())
    }
}

impl Read for TlsSocket {
    fn read(&mut self, space: &mut [u8]) -> io::Result<usize> {
        // The peer may wait for these bytes. If it takes no more, what it has said tells why.
        let _ = self.drain();
        self.socket.read(space)
    }
}

impl Write for TlsSocket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = match self.drain().and_then(|()| self.socket.write(bytes)) {
            // After a failed write OpenSSL reads no more, though the peer may have said why it has
            // closed. So a failure, too, is left for the next drain to find.
            Err(_) if self.unsent.len() < UNSENT_BYTES_MAX => 0,
            result => result?,
        };
        self.unsent.extend_from_slice(&bytes[sent..]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_blocked(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

pub(crate) fn polled<T>(result: io::Result<T>) -> Poll<io::Result<T>> {
    match result {
        Err(error) if is_blocked(&error) => Poll::Pending,
        result => Poll::Ready(result),
    }
}

fn unpolled(poll: Poll<io::Result<usize>>) -> io::Result<usize> {
    match poll {
        Poll::Ready(result) => result,
        Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
    }
}
