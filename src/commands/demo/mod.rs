//! `consign demo`.

mod cluster;
mod documents;
mod faulty_server;
mod process;
mod scenario;
mod site;
mod wait;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;

use self::process::Hub;
use self::site::Site;
use crate::client::output::print;

const ORDER_INTERVAL: Duration = Duration::from_secs(2);

/// Watch two hubs exchange signed, encrypted EDI orders
///
/// Both run on loopback, in a temporary directory that is removed at the end. The demo leaves a
/// message in every status, prints the console's address, and sends an order every two seconds
/// until Ctrl-C.
#[derive(clap::Args)]
pub struct Args {
    /// Exit once the exchange is done, with 1 if it failed
    #[arg(long)]
    once: bool,
    /// As --once, but keep the orders going for this long first
    #[arg(long, value_name = "N", conflicts_with = "once")]
    seconds: Option<u64>,
    /// The console's port; 0 is any [default: 4081 if that is free, otherwise any]
    #[arg(long)]
    port: Option<u16>,
    /// Run three nodes of a cluster on this PostgreSQL server instead, and kill one under traffic
    ///
    /// The demo makes a database of its own there and drops it at the end, so the user must be
    /// allowed to create databases. The database that the URL names is left as it is.
    #[arg(long, value_name = "POSTGRES_URL")]
    cluster: Option<String>,
    /// How the demo starts each of its hubs.
    #[arg(long, hide = true)]
    hub: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(directory) = &args.hub {
        match process::become_hub(directory)? {}
    }
    let length = args.seconds.or(args.once.then_some(0)).map(Duration::from_secs);
    let result = match &args.cluster {
        Some(url) => cluster::demonstrate(url, args.port, length),
        None => demonstrate(args.port, length),
    };
    match result {
        Err(_) if wait::is_interrupted() && length.is_none() => Ok(ExitCode::SUCCESS),
        result => result.map(|()| ExitCode::SUCCESS),
    }
}

fn demonstrate(port: Option<u16>, length: Option<Duration>) -> anyhow::Result<()> {
    let mut site = Site::start(port, start_background(faulty_server::serve)?)?;
    print(&format!(
        "Two hubs are running in {}: yours, and your suppliers'.",
        site.path().display()
    ))?;
    scenario::show_exchange(&site)?;
    scenario::show_troubles(&mut site)?;
    if length != Some(Duration::ZERO) {
        invite(&site.hub, &super::password::reset(&site.hub.directory, "admin")?)?;
        keep_trading(scenario::FIRST_ORDER + 2, length, |number| {
            scenario::trade(&site, number).map(drop)
        })?;
    }
    drop(site);
    Ok(print("\nThe hubs are stopped and their directory is removed.")?)
}

/// Starts the thread that hears signals and runs a server, whose address it returns.
fn start_background<F>(serve: impl FnOnce(TcpListener) -> F) -> anyhow::Result<SocketAddr>
where
    F: Future<Output = ()> + Send + 'static,
{
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let listener = runtime.block_on(async {
        wait::listen_for_signals()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
    })?;
    let address = listener.local_addr()?;
    runtime.spawn(serve(listener));
    std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(address)
}

fn invite(Hub { url, token, .. }: &Hub, password: &str) -> anyhow::Result<()> {
    Ok(print(&format!(
        "\nConsole  {url}/\nUser     admin\nPassword {password}\nToken    {token}\n\n\
         Or, in another terminal:\n  export CONSIGN_URL={url} CONSIGN_TOKEN={token}\n  \
         consign messages list\n\nOrders keep flowing. Press Ctrl-C to stop."
    ))?)
}

fn keep_trading(
    first: u32,
    length: Option<Duration>,
    trade: impl Fn(u32) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let started = Instant::now();
    for number in first.. {
        let left = length.map_or(Duration::MAX, |all| all.saturating_sub(started.elapsed()));
        wait::pause(left.min(ORDER_INTERVAL));
        if left < ORDER_INTERVAL || wait::is_interrupted() {
            break;
        }
        match trade(number) {
            Ok(()) => {}
            Err(_) if wait::is_interrupted() => break,
            // Someone who tries the console may stop a target or change a route.
            Err(error) if length.is_none() => eprintln!("order {number}: {error:#}"),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
