//! What the demo does. Each line is printed after the hubs have shown it to be true.

use std::io::Write;
use std::net::TcpStream;

use anyhow::ensure;
use consign_answers::{HistoryLine, MessageDetail};
use consign_model::Status;

use super::documents::{self, Document};
use super::process::Hub;
use super::site::Site;
use crate::client::output::{cell, print};

/// Orders that go well are numbered from here, and the troubled documents below it.
pub const FIRST_ORDER: u32 = 1001;

/// A document, with its message on the sending hub and on the receiving one.
pub struct Exchanged(Document, MessageDetail, MessageDetail);

/// An order goes out and its acknowledgement comes back: X12 for odd numbers, else EDIFACT.
pub fn trade(Site { hub, suppliers, .. }: &Site, number: u32) -> anyhow::Result<[Exchanged; 2]> {
    let (order, acknowledgement) = match number % 2 {
        1 => (documents::x12_order("acme", number), documents::x12_acknowledgement("acme", number)),
        _ => (
            documents::edifact_order("bolt", number),
            documents::edifact_acknowledgement("bolt", number),
        ),
    };
    Ok([exchange(order, hub, suppliers)?, exchange(acknowledgement, suppliers, hub)?])
}

fn exchange(document: Document, from: &Hub, to: &Hub) -> anyhow::Result<Exchanged> {
    let sent = from.wait_until(&from.send(&document, None)?, Status::Delivered)?;
    to.collect(&document)?;
    let received = to.find("file_name", &document.file_name)?;
    Ok(Exchanged(document, sent, received))
}

pub fn show_exchange(site: &Site) -> anyhow::Result<()> {
    let text_of = |line: Option<&HistoryLine>| cell(&line.map(|line| &line.text));
    for number in [FIRST_ORDER, FIRST_ORDER + 1] {
        for Exchanged(document, sent, received) in trade(site, number)? {
            let Document { from, to, kind, file_name, text, .. } = document;
            print(&format!("\n{from} -> {to}: {kind}, {file_name}"))?;
            print(&format!("  at {to:<5} {}", text_of(received.history.first())))?;
            print(&format!("  at {from:<5} {}", text_of(sent.history.last())))?;
            print(&format!("  all {} bytes are in the inbox of {to}, unchanged", text.len()))?;
        }
    }
    Ok(())
}

/// Leaves a message in each of the other eight statuses.
pub fn show_troubles(site: &mut Site) -> anyhow::Result<()> {
    print("\nNow a bad day, for the console to have something to show:")?;
    let tell = |status: &str, text: &str| print(&format!("  {status:<17} {text}"));
    crash_during_upload(site)?;
    tell("received", "the hub was killed in the middle of an upload, and is back")?;

    let Site { hub, suppliers, .. } = site;
    hub.client.post(&["services", "warehouse", "stop"]).send()?;
    suppliers.send(&documents::x12_ship_notice("acme", 901), None)?;
    suppliers.send(&documents::x12_invoice("acme", 902), None)?;
    suppliers.send(&documents::x12_invoice("stranger", 903), None)?;
    hub.send(&documents::x12_order("cargo", 904), None)?;
    hub.send(&documents::x12_order("echo", 905), None)?;
    let order = hub.send(&documents::x12_order("delta", 906), None)?;
    hub.send(&documents::x12_order_change("delta", 907, 906), Some(&order))?;
    for (status, text) in [
        ("awaiting_receipt", "cargo has an order and has not sent its receipt"),
        ("retrying", "delta's server is down for maintenance"),
        ("in_progress", "a change to that order waits its turn"),
        ("error", "echo rejected an order that was not signed"),
        ("refused", "an unknown party sent an invoice"),
        ("not_routed", "acme sent an invoice, and no route takes invoices"),
        ("stalled", "a ship notice waits for the target `warehouse`, which is stopped"),
    ] {
        hub.find("status", status)?;
        tell(status, text)?;
    }
    Ok(())
}

fn crash_during_upload(site: &mut Site) -> anyhow::Result<()> {
    let mut upload = TcpStream::connect(site.as2)?;
    write!(
        upload,
        "POST /as2 HTTP/1.1\r\nHost: {}\r\nAS2-Version: 1.2\r\nAS2-From: ACME\r\nAS2-To: HUB\r\n\
         Message-ID: <catalogue@acme>\r\nContent-Length: 5000000\r\n\
         Content-Type: application/pkcs7-mime; smime-type=enveloped-data\r\n\r\n",
        site.as2
    )?;
    // How every such message starts: a sequence of indefinite length.
    upload.write_all(&[0x30, 0x80])?;
    let id = site.hub.find("status", "received")?.message.id;
    site.hub.kill();
    site.hub.start()?;
    ensure!(
        site.hub.find("status", "received")?.message.id == id,
        "the hub lost a message in its crash"
    );
    Ok(())
}
