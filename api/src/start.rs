//! Starting and stopping the API's threads.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use consign_hub::Hub;
use consign_operations::Operations;
use consign_operations::config::ReloadError;
use tokio::sync::Semaphore;

use crate::app::App;
use crate::auth::Authenticator;
use crate::log_stream::LogStream;
use crate::sse::CLIENTS_MAX;
use crate::{router, server};

/// After `kill -9` the kernel may release the port a little late.
const BIND_TIMEOUT: Duration = Duration::from_secs(2);
const BLOCKING_THREADS_MAX: usize = 32;

pub struct Options {
    pub config_path: PathBuf,
    /// A bearer token for the user `admin`.
    pub admin_token: Option<String>,
    pub logs: LogStream,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "the API cannot listen on {address}: {cause}; free that port, or change `listen` under [api]"
    )]
    Listen { address: SocketAddr, cause: io::Error },
    #[error(
        "OpenSSL refuses the TLS settings under [api] ({0}); check the certificates and the key"
    )]
    Tls(#[source] openssl::error::ErrorStack),
    #[error("cannot start the API's threads: {0}")]
    Threads(#[from] io::Error),
}

/// A running API. All its methods block.
pub struct Api {
    operations: Arc<Operations>,
    address: SocketAddr,
    thread: JoinHandle<()>,
}

/// Returns once the API listens. `before_serving` runs when the port is ours, and before any request.
pub fn start(hub: Hub, options: Options, before_serving: impl FnOnce()) -> Result<Api, StartError> {
    let settings = hub.config().api.clone();
    let tls = server::Tls::new(settings.tls).map_err(|error| StartError::Tls(error.0))?;
    let address = hub.cluster().map_or(settings.listen, |it| it.listen_address(settings.listen));
    let listener = bind(address).map_err(|cause| StartError::Listen { address, cause })?;
    let address = listener.local_addr()?;
    before_serving();
    // One thread would limit what a large machine can take in over REST.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(hub.shards())
        .enable_all()
        .thread_name("api")
        .max_blocking_threads(BLOCKING_THREADS_MAX)
        .build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let operations = Operations::start(hub, options.config_path, runtime.handle());
    let router = router::build(&App {
        operations: operations.clone(),
        authenticator: Arc::new(Authenticator::new(operations.clone(), options.admin_token)),
        logs: options.logs,
        live_clients: Arc::new(Semaphore::new(CLIENTS_MAX)),
    });
    let serving = server::serve(operations.clone(), router, listener, tls);
    let thread = std::thread::Builder::new().name("api-acceptor".into()).spawn(move || {
        runtime.block_on(serving);
        runtime.shutdown_background();
    })?;
    Ok(Api { operations, address, thread })
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let started = Instant::now();
    loop {
        match TcpListener::bind(address) {
            Err(error)
                if error.kind() == io::ErrorKind::AddrInUse && started.elapsed() < BIND_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(20));
            }
            bound => return bound.and_then(|it| it.set_nonblocking(true).map(|()| it)),
        }
    }
}

impl Api {
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For SIGHUP: puts the configuration file in force. If it is bad, the old one stays.
    pub fn reload(&self) -> Result<(), ReloadError> {
        self.operations.reload("SIGHUP").map(drop)
    }

    /// Ends the streams, and gives other requests a few seconds.
    pub fn stop(self) {
        self.operations.begin_stop();
        if self.thread.join().is_err() {
            tracing::error!("the API's thread had crashed");
        }
    }
}
