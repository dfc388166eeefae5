//! The ports that partners know, the one for asynchronous receipts included.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use toml_edit::{Table, value};
use url::Url;

use crate::draft::{ImportDraft, table};
use crate::keys;
use crate::openas2::{Installation, Settings};
use crate::sides::Sides;

struct Listener {
    name: String,
    address: SocketAddr,
    is_for_receipts: bool,
    entry: Table,
}

pub fn add(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    let mut listeners = Vec::new();
    for (class, is_for_receipts) in [("AS2ReceiverModule", false), ("AS2MDNReceiverModule", true)] {
        for module in from.modules(class) {
            listeners.extend(listener(module, is_for_receipts, from, draft)?);
        }
    }
    if let Some(url) = receipt_url(from, sides, draft)? {
        let port = url.port_or_known_default();
        let fit = |it: &&mut Listener| (Some(it.address.port()) == port, it.is_for_receipts);
        if let Some(listener) = listeners.iter_mut().rev().max_by_key(fit) {
            listener.entry["public_url"] = value(url.as_str());
        }
    }
    for Listener { name, address, entry, .. } in listeners {
        let name = draft.add("sources", &name, entry);
        draft.report.paths.push(format!("Listens:  {address} ({name})"));
    }
    Ok(())
}

fn listener(
    module: &Settings,
    is_for_receipts: bool,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Option<Listener>> {
    let address = address(module)?;
    let mut name = String::from(if is_for_receipts { "receipts" } else { "as2" });
    // OpenAS2 answers on every path, so partners may have any.
    let mut entry = table([
        ("type", "as2-receiver".into()),
        ("listen", address.to_string().into()),
        ("path", "*".into()),
    ]);
    if module.is("protocol", "https")? {
        name.push_str("-tls");
        module.tick_off(&["ssl_protocol"]);
        let password = module.require("ssl_keystore_password")?;
        let store = from.open_keystore(module.require("ssl_keystore")?, password);
        match store.and_then(|store| keys::save_for_tls(&store, None, draft)) {
            Ok(tls) => entry["tls"] = value(tls),
            Err(why) => {
                let text = format!("nothing listens on HTTPS port {}: {why:#}", address.port());
                module.leave_out(&text, &mut draft.report);
                return Ok(None);
            }
        }
    }
    Ok(Some(Listener { name, address, is_for_receipts, entry }))
}

fn address(module: &Settings) -> Result<SocketAddr> {
    let port = module.require("port")?;
    let port = port.parse().with_context(|| format!("{}: {port:?} is no port", module.place))?;
    let ip = match module.get("address")? {
        None => IpAddr::V4(Ipv4Addr::UNSPECIFIED),
        Some("localhost") => IpAddr::V4(Ipv4Addr::LOCALHOST),
        Some(host) => host.parse().with_context(|| {
            format!("{}: replace the host name {host:?} by its IP address", module.place)
        })?,
    };
    Ok(SocketAddr::new(ip, port))
}

/// Consign gives all partners one address for their receipts.
fn receipt_url(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<Option<Url>> {
    let mut first = None;
    for partnership in from.partnerships.iter().filter(|it| sides.is_outbound(it)) {
        let settings = &partnership.settings;
        let Some(text) = settings.get("as2_receipt_option")? else { continue };
        let url = Url::parse(&partnership.fill_in(text))
            .with_context(|| format!("{}: `as2_receipt_option` is no URL", settings.place))?;
        if *first.get_or_insert_with(|| url.clone()) != url {
            let text =
                "`as2_receipt_option` differs from the first one, which all partners now get";
            draft.report.note(&settings.place, text);
        }
    }
    Ok(first)
}
