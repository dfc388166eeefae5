//! `consign serve`.

mod node;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use consign_api::Api;
use consign_config::Config;
use consign_connectors::Registry;
use consign_hub::Hub;
use consign_log::DataDir;
use consign_reactor::{Backend, IoChoice};
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) use self::node::cluster_settings;
use super::Location;
use crate::{logging, memory};

/// Run the hub
///
/// A first run writes a commented configuration and a new station key into the data directory.
/// SIGHUP reloads the configuration. SIGTERM or Ctrl-C finishes what is in flight and exits with 0.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
    /// Threads, each with its own log; fixed by the first run [default: one a core, within any CPU quota]
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// How sockets and files are served; auto takes io-uring where that works
    #[arg(long, value_enum, default_value = "auto", env = "CONSIGN_IO", ignore_case = true)]
    io: IoOption,
    /// The address of the console and the API that a first run writes into the configuration
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:4081",
        env = "CONSIGN_FIRST_API_LISTEN"
    )]
    first_api_listen: SocketAddr,
    #[arg(
        long,
        value_enum,
        default_value = "text",
        env = "CONSIGN_LOG_FORMAT",
        ignore_case = true
    )]
    log_format: logging::Format,
    #[command(flatten)]
    node: node::NodeArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum IoOption {
    Auto,
    #[value(alias = "io_uring")]
    IoUring,
    Epoll,
}

impl From<IoOption> for IoChoice {
    fn from(io: IoOption) -> IoChoice {
        match io {
            IoOption::Auto => IoChoice::Auto,
            IoOption::IoUring => IoChoice::Only(Backend::IoUring),
            IoOption::Epoll => IoChoice::Only(Backend::Epoll),
        }
    }
}

struct Signals {
    reload: Signal,
    stop: [Signal; 2],
}

impl Signals {
    fn listen() -> std::io::Result<Signals> {
        let stop = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        Ok(Signals { reload: signal(SignalKind::hangup())?, stop })
    }

    /// Returns true for a reload and false for a stop.
    async fn is_reload(&mut self) -> bool {
        let [terminate, interrupt] = &mut self.stop;
        tokio::select! {
            _ = self.reload.recv() => true,
            _ = terminate.recv() => false,
            _ = interrupt.recv() => false,
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let logging = logging::start(args.log_format)?;
    memory::return_in_background()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    // From here on a signal waits until recovery is done.
    let mut signals = runtime.block_on(async { Signals::listen() })?;

    let registry = consign_connectors::registry();
    let (hub, config_path) = match args.node.is_wanted()? {
        true => node::start(&args, &registry)?,
        false => start_embedded(&args, &registry)?,
    };
    let notifier = consign_notify::start(&hub)?;
    let admin_token =
        std::env::var("CONSIGN_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let options = consign_api::Options { config_path, admin_token, logs: logging.stream.clone() };
    // A start that fails must not use up the password, and no request may add a user before `admin`.
    let api = consign_api::start(hub.clone(), options, || {
        show_first_password(&hub);
        // Otherwise small, lasting allocations would settle in the hash's 19 MiB and keep them.
        memory::return_now();
    });
    // A node that left without a word would be reported as lost.
    let api = api.inspect_err(|_| hub.close())?;
    memory::return_now();
    announce(&hub, &api);
    tell_systemd(NotifyState::Ready);

    while runtime.block_on(signals.is_reload()) {
        if let Err(error) = api.reload() {
            tracing::error!("the configuration in force stays, since the file is refused: {error}");
        }
    }
    tracing::info!("stopping");
    tell_systemd(NotifyState::Stopping);
    runtime.block_on(hub.drain())?;
    api.stop();
    // The API may have stored more while the rest was draining.
    runtime.block_on(hub.seal())?;
    // On a node it needs its lease to save what is unsent.
    drop(notifier);
    hub.save_before_exit();
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}

/// Writes a first configuration into the data directory, and returns the new files.
fn write_first_config(args: &Args) -> anyhow::Result<Vec<PathBuf>> {
    let path = args.location.config_path();
    let written = consign_config::first_run(&args.location.data, args.first_api_listen)
        .with_context(|| format!("cannot write {}", path.display()))?;
    tracing::info!("wrote {} and a new station key; add your partners there", path.display());
    Ok(written)
}

fn is_first_run(location: &Location) -> bool {
    location.config.is_none() && location.config_path().symlink_metadata().is_err()
}

/// A mistake in an existing configuration is reported before anything is created.
fn start_embedded(args: &Args, registry: &Registry) -> anyhow::Result<(Hub, PathBuf)> {
    let path = std::path::absolute(args.location.config_path())?;
    consign_config::finish_change(&path)?;
    let read = || Config::read(&args.location.config_path(), registry.kinds());
    let existing = (!is_first_run(&args.location)).then(read).transpose()?;
    let data = DataDir::open_or_create(&args.location.data, args.shards)?;
    if existing.is_none() {
        write_first_config(args)?;
    }
    let config = warned_of(existing.map_or_else(read, Ok)?);
    Ok((consign_runtime::start(data, config, registry, args.io.into())?, path))
}

fn warned_of(config: Config) -> Arc<Config> {
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Arc::new(config)
}

/// It goes to standard output and not the log, which every user can read in the console. Messages
/// flow without users, so a failure here does not stop the hub.
fn show_first_password(hub: &Hub) {
    match consign_operations::users::first_password(hub.control()) {
        Ok(None) => {}
        Ok(Some(password)) => {
            let text = format!(
                "\nLog in to the console as admin, with the password {password}\n\
                 It is shown only now, and must be changed at that login; `consign password reset` makes a new one.\n\n"
            );
            let _ = std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes());
        }
        Err(error) => tracing::error!("nobody can log in to the console: {error}"),
    }
}

/// Does nothing unless systemd has started the hub.
fn tell_systemd(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot reach the service manager through NOTIFY_SOCKET: {error}");
    }
}

fn announce(hub: &Hub, api: &Api) {
    let scheme = if hub.config().api.tls.is_some() { "https" } else { "http" };
    let version = env!("CARGO_PKG_VERSION");
    let shards = hub.shards();
    let unit = if shards == 1 { "shard" } else { "shards" };
    let place = match hub.cluster() {
        Some(cluster) => format!("as the node {}", cluster.node()),
        None => format!("in {}", hub.directory().display()),
    };
    tracing::info!(
        "Consign {version} is ready at {scheme}://{}/, with {shards} {unit} {place}",
        api.address()
    );
}
