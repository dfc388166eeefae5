//! `consign serve`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use consign_api::Api;
use consign_config::Config;
use consign_runtime::{DataDir, Hub};
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Location;
use crate::logging;

/// Run the hub
///
/// A first run writes a commented configuration and a new station key into the data directory.
/// SIGHUP reloads the configuration. SIGTERM or Ctrl-C finishes what is in flight and exits with 0.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
    /// Threads, each with its own log; fixed by the first run [default: one a core]
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    #[arg(
        long,
        value_enum,
        default_value = "text",
        env = "CONSIGN_LOG_FORMAT",
        ignore_case = true
    )]
    log_format: logging::Format,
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
    crate::memory::return_in_background()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    // From here on a signal waits until recovery is done.
    let mut signals = runtime.block_on(async { Signals::listen() })?;

    let config_path = std::path::absolute(args.location.config_path())?;
    let (data, config) = prepare(&args)?;
    let hub = Hub::start(data, Arc::new(config), consign_connectors::connectors)?;
    let _notifier = consign_notify::start(&hub)?;
    let admin_token =
        std::env::var("CONSIGN_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let options = consign_api::Options { config_path, admin_token, logs: logging.0.clone() };
    let api = consign_api::start(hub.clone(), options)?;
    show_first_password(hub.data().path());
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
    hub.save_before_exit();
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}

/// A mistake in an existing configuration is reported before anything is created.
fn prepare(args: &Args) -> anyhow::Result<(DataDir, Config)> {
    let (directory, path) = (&args.location.data, args.location.config_path());
    let is_first_run = args.location.config.is_none() && path.symlink_metadata().is_err();
    let existing = (!is_first_run).then(|| Config::load(&path)).transpose()?;
    let data = DataDir::open_or_create(directory, args.shards)?;
    if is_first_run {
        consign_config::first_run(directory)
            .with_context(|| format!("cannot write {}", path.display()))?;
        tracing::info!("wrote {} and a new station key; add your partners there", path.display());
    }
    let config = existing.map_or_else(|| Config::load(&path), Ok)?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok((data, config))
}

/// It goes to standard output and not the log, which every user can read in the console. Messages
/// flow without users, so a failure here does not stop the hub.
fn show_first_password(data: &std::path::Path) {
    match consign_api::first_password(data) {
        Ok(None) => {}
        Ok(Some(password)) => {
            let text = format!(
                "\nLog in to the console as admin, with the password {password}\n\
                 It is shown only now; `consign password reset` makes a new one.\n\n"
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
    let (version, shards, data) =
        (env!("CARGO_PKG_VERSION"), hub.shards(), hub.data().path().display());
    tracing::info!(
        "Consign {version} is ready at {scheme}://{}/, with {shards} shards in {data}",
        api.address()
    );
}
