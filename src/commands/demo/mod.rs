//! `consign demo`.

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
    /// How the demo starts each of its hubs.
    #[arg(long, hide = true)]
    hub: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(directory) = &args.hub {
        match process::become_hub(directory)? {}
    }
    let length = args.seconds.or(args.once.then_some(0)).map(Duration::from_secs);
    match demonstrate(args.port, length) {
        Err(_) if wait::is_interrupted() && length.is_none() => Ok(ExitCode::SUCCESS),
        result => result.map(|()| ExitCode::SUCCESS),
    }
}

fn demonstrate(port: Option<u16>, length: Option<Duration>) -> anyhow::Result<()> {
    let mut site = Site::start(port, start_background()?)?;
    print(&format!(
        "Two hubs are running in {}: yours, and your suppliers'.",
        site.path().display()
    ))?;
    scenario::show_exchange(&site)?;
    scenario::show_troubles(&mut site)?;
    if length != Some(Duration::ZERO) {
        invite(&site)?;
        keep_trading(&site, length)?;
    }
    drop(site);
    Ok(print("\nThe hubs are stopped and their directory is removed.")?)
}

/// Starts the thread that hears signals and plays the faulty server, whose address it returns.
fn start_background() -> anyhow::Result<SocketAddr> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let listener = runtime.block_on(async {
        wait::listen_for_signals()?;
        tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
    })?;
    let address = listener.local_addr()?;
    runtime.spawn(faulty_server::serve(listener));
    std::thread::Builder::new().spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(address)
}

fn invite(site: &Site) -> anyhow::Result<()> {
    let url = &site.hub.url;
    let token = &site.hub.token;
    let password = super::password::reset(&site.hub.directory, "admin")?;
    Ok(print(&format!(
        "\nConsole  {url}/\nUser     admin\nPassword {password}\nToken    {token}\n\n\
         Or, in another terminal:\n  export CONSIGN_URL={url} CONSIGN_TOKEN={token}\n  \
         consign messages list\n\nOrders keep flowing. Press Ctrl-C to stop."
    ))?)
}

fn keep_trading(site: &Site, length: Option<Duration>) -> anyhow::Result<()> {
    let started = Instant::now();
    for number in scenario::FIRST_ORDER + 2.. {
        let left = length.map_or(Duration::MAX, |all| all.saturating_sub(started.elapsed()));
        wait::pause(left.min(ORDER_INTERVAL));
        if left < ORDER_INTERVAL || wait::is_interrupted() {
            break;
        }
        match scenario::trade(site, number) {
            Ok(_) => {}
            Err(_) if wait::is_interrupted() => break,
            // Someone who tries the console may stop a target or change a route.
            Err(error) if length.is_none() => eprintln!("order {number}: {error:#}"),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
