//! One listening socket per address, whose connections go to the core that has the fewest.
//!
//! With SO_REUSEPORT and a socket for each core, a second hub could share the port unnoticed, and
//! the kernel's hash would often give a partner's few connections to one core.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use socket2::{Domain, SockRef, Socket, Type};

use consign_reactor::pool;

const BACKLOG: i32 = 4096;
/// Each holds a descriptor. The rest wait in the kernel's backlog, where they hold none.
const ARRIVALS_QUEUED_MAX: usize = 16;
/// The kernel may release a killed process's port a little late.
const PORT_WAIT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

static PORTS: Mutex<Vec<Port>> = Mutex::new(Vec::new());

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}; {}", remedy(.cause))]
pub struct ListenError {
    address: SocketAddr,
    cause: io::Error,
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::AddrInUse => "stop the program that has this port, or choose another",
        io::ErrorKind::PermissionDenied => "choose a port above 1023",
        _ => "choose an address of this machine",
    }
}

struct Port {
    address: SocketAddr,
    listener: Arc<TcpListener>,
    cores: Vec<Core>,
}

#[derive(Clone)]
struct Core {
    arrivals: Sender<Arrival>,
    load: Load,
}

/// Each connection holds a clone of its core's value, so the number of clones is the core's load.
pub(super) type Load = Arc<()>;

pub(super) struct Arrival {
    pub stream: TcpStream,
    pub address: SocketAddr,
    pub load: Load,
    pub at: Instant,
}

/// One core's share of a port. The port closes when the last one is dropped.
pub(super) struct Listener {
    address: SocketAddr,
    arrivals: Sender<Arrival>,
}

impl Listener {
    pub async fn take(address: SocketAddr) -> Result<(Self, Receiver<Arrival>), ListenError> {
        let (arrivals, receiver) = async_channel::bounded(ARRIVALS_QUEUED_MAX);
        let deadline = Instant::now() + PORT_WAIT;
        loop {
            match join(address, Core { arrivals: arrivals.clone(), load: Load::default() }) {
                Ok(address) => return Ok((Self { address, arrivals }, receiver)),
                Err(cause) if cause.kind() != io::ErrorKind::AddrInUse => {
                    return Err(ListenError { address, cause });
                }
                Err(cause) if Instant::now() >= deadline => {
                    return Err(ListenError { address, cause });
                }
                Err(_) => consign_reactor::sleep(RETRY_PAUSE).await,
            }
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        ports().retain_mut(|port| {
            port.cores.retain(|core| !core.arrivals.same_channel(&self.arrivals));
            if port.cores.is_empty() {
                // Frees the address, and wakes the thread that waits in `accept`.
                let _ = SockRef::from(&*port.listener).shutdown(Shutdown::Both);
            }
            !port.cores.is_empty()
        });
        self.arrivals.close();
    }
}

fn ports() -> MutexGuard<'static, Vec<Port>> {
    PORTS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn join(address: SocketAddr, core: Core) -> io::Result<SocketAddr> {
    let mut ports = ports();
    if let Some(port) = ports.iter_mut().find(|port| port.address == address) {
        port.cores.push(core);
        return Ok(address);
    }
    let listener = Arc::new(listen(address)?);
    let address = listener.local_addr()?;
    let shared = Arc::clone(&listener);
    thread::Builder::new().name("acceptor".to_owned()).spawn(move || deal(&shared))?;
    ports.push(Port { address, listener, cores: vec![core] });
    Ok(address)
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    // Accepted connections inherit it.
    socket.set_tcp_nodelay(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

fn deal(listener: &Arc<TcpListener>) {
    pool::unpin();
    let mut failing = false;
    loop {
        let accepted = listener.accept();
        let Some(core) = least_busy(listener) else { return };
        match accepted {
            Ok((stream, address)) => {
                failing = false;
                // A core that has just left drops the connection, as a stopping server may.
                let arrival = Arrival { stream, address, load: core.load, at: Instant::now() };
                let _ = core.arrivals.send_blocking(arrival);
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                if !std::mem::replace(&mut failing, true) {
                    tracing::warn!("cannot accept connections: {error}; check `ulimit -n`");
                }
                thread::sleep(RETRY_PAUSE);
            }
        }
    }
}

/// `None` once the port is closed.
fn least_busy(listener: &Arc<TcpListener>) -> Option<Core> {
    let mut ports = ports();
    let port = ports.iter_mut().find(|port| Arc::ptr_eq(&port.listener, listener))?;
    // Cores with equal loads are chosen in turn.
    port.cores.rotate_left(1);
    port.cores.iter().min_by_key(|core| Arc::strong_count(&core.load)).cloned()
}
