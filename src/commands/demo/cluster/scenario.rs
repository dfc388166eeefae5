//! What the cluster's demo does. Each line is printed after the nodes have shown it to be true.

use std::time::{Duration, Instant};

use anyhow::Context;
use consign_answers::ClusterStatus;

use super::checks;
use super::site::Site;
use crate::client::output::{cell, print};
use crate::commands::demo::documents::{Document, x12_acknowledgement, x12_order};
use crate::commands::demo::scenario::FIRST_ORDER;
use crate::commands::demo::wait::{pause, wait_for};

const TRADE_INTERVAL: Duration = Duration::from_millis(100);
/// Before the kill, and again once the node is back.
const CALM_TRADES: usize = 20;
/// The start of the lease that the sender of the orders holds.
const ORDERS_LEASE: &str = "queue:partners";

/// The documents that have been accepted, in order.
#[derive(Default)]
struct Traffic {
    orders: Vec<Document>,
    acknowledgements: Vec<Document>,
}

impl Traffic {
    fn next_number(&self) -> u32 {
        FIRST_ORDER + self.orders.len() as u32
    }

    /// Hands in one document each way, and waits for neither to be delivered.
    fn trade(&mut self, site: &Site) -> anyhow::Result<()> {
        pause(TRADE_INTERVAL);
        let number = self.next_number();
        let acknowledgement = x12_acknowledgement("acme", number);
        site.supplier.send(&acknowledgement, None)?;
        self.acknowledgements.push(acknowledgement);
        let order = x12_order("acme", number);
        site.ask(number, |node| node.send(&order, None))?;
        self.orders.push(order);
        Ok(())
    }

    /// Trades until `look` finds something in the cluster's status.
    fn until<T>(
        &mut self,
        site: &Site,
        what: &str,
        mut look: impl FnMut(&ClusterStatus) -> Option<T>,
    ) -> anyhow::Result<T> {
        wait_for(what, || {
            self.trade(site)?;
            Ok(look(&status(site)?))
        })
    }

    fn for_a_while(&mut self, site: &Site) -> anyhow::Result<()> {
        let end = self.orders.len() + CALM_TRADES;
        wait_for("orders to be accepted", || {
            self.trade(site)?;
            Ok((self.orders.len() >= end).then_some(()))
        })
    }
}

fn status(site: &Site) -> anyhow::Result<ClusterStatus> {
    site.ask(0, |node| Ok(node.client.get(&["cluster"]).json()?.value))
}

fn sender_of_orders(status: &ClusterStatus) -> Option<String> {
    let mut alive = status.nodes.iter().filter(|node| node.alive);
    let sender = alive.find(|node| node.leases.iter().any(|it| it.starts_with(ORDERS_LEASE)));
    sender.map(|node| node.name.clone())
}

fn show_nodes(site: &Site) -> anyhow::Result<()> {
    for node in status(site)?.nodes {
        print(&format!("  {}  {:<8} leases: {}", node.name, node.state, cell(&node.leases)))?;
    }
    Ok(())
}

/// Kills the node that sends the orders, and brings it back. Returns the next order's number.
pub fn lose_a_node(site: &mut Site) -> anyhow::Result<u32> {
    let mut traffic = Traffic::default();
    traffic.for_a_while(site)?;
    print("\nOrders go to acme in strict sequence and 997s come back, all signed and encrypted.")?;
    show_nodes(site)?;
    let victim = traffic.until(site, "a node to send the orders", sender_of_orders)?;
    let index = site.nodes.iter().position(|node| node.name == victim);
    let index = index.context("the cluster has a node that the demo did not start")?;

    // Just after a trade, so that documents are under way.
    traffic.trade(site)?;
    site.nodes[index].hub.kill();
    let killed_at = Instant::now();
    let accepted_before = traffic.orders.len();
    print(&format!("\n{victim}, which sends the orders, is killed with SIGKILL."))?;
    let successor = traffic.until(site, "another node to take over", |status| {
        sender_of_orders(status).filter(|sender| *sender != victim)
    })?;
    print(&format!(
        "After {:.1} seconds, {successor} has taken over. Meanwhile the other nodes accepted {} orders.",
        killed_at.elapsed().as_secs_f64(),
        traffic.orders.len() - accepted_before
    ))?;
    show_nodes(site)?;

    site.nodes[index].hub.start()?;
    traffic.until(site, "the node to join again", |status| {
        status.nodes.iter().all(|node| node.alive).then_some(())
    })?;
    print(&format!("\n{victim} is started again, and has joined."))?;
    traffic.for_a_while(site)?;
    show_nodes(site)?;

    checks::nothing_is_lost_or_doubled(site, &traffic.orders, &traffic.acknowledgements)?;
    Ok(traffic.next_number())
}

/// An order goes out and its acknowledgement comes back.
pub fn trade(site: &Site, number: u32) -> anyhow::Result<()> {
    let order = x12_order("acme", number);
    site.ask(number, |node| node.send(&order, None))?;
    site.supplier.collect(&order)?;
    let acknowledgement = x12_acknowledgement("acme", number);
    site.supplier.send(&acknowledgement, None)?;
    site.nodes[0].hub.collect(&acknowledgement)
}
