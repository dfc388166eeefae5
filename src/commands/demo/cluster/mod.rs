//! `consign demo --cluster`.

mod balancer;
mod checks;
mod scenario;
mod site;

use std::time::Duration;

use self::site::Site;
use super::{invite, keep_trading};
use crate::client::output::print;

pub fn demonstrate(
    server: &str,
    port: Option<u16>,
    length: Option<Duration>,
) -> anyhow::Result<()> {
    let mut site = Site::start(server, port)?;
    print(&format!(
        "Three nodes are running in {}, on a database that the demo has made for itself.\n\
         The supplier acme reaches them through a load balancer.",
        site.path().display()
    ))?;
    let next_order = scenario::lose_a_node(&mut site)?;
    if length != Some(Duration::ZERO) {
        invite(&site.nodes[0].hub, &site.set_password()?)?;
        keep_trading(next_order, length, |number| scenario::trade(&site, number))?;
    }
    drop(site);
    Ok(print("\nThe nodes are stopped, and their database and directory are removed.")?)
}
