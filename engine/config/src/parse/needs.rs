//! What one entry needs from others. It is an error only where the failure is certain.

use std::net::SocketAddr;

use crate::read::Setting;
use crate::{Config, Partner, Receipt, SourceKind, TargetKind};

pub(super) fn check(config: &Config, root: Setting<'_>) {
    listeners(config, root);
    let mut sends_to_any = false;
    let mut relayed_to = Vec::new();
    for (name, setting) in section(root, "targets") {
        let Some(TargetKind::As2Sender(sender)) = config.targets.get(name).map(|it| &it.kind)
        else {
            continue;
        };
        match sender.partner.as_ref().and_then(|name| config.partners.get(name)) {
            None => sends_to_any = true,
            Some(partner) if partner.url.is_some() => relayed_to.push(&partner.name),
            Some(partner) => setting.at("partner").error(format!(
                "`{}` has no address to send to; add `url` to that partner",
                partner.name
            )),
        }
    }
    let receives = config.sources.values().any(|it| matches!(it.kind, SourceKind::As2Receiver(_)));
    let ours = Ours {
        can_sign: config.stations.values().any(|station| !station.keys.is_empty()),
        has_receipt_url: config.receipt_url().is_some(),
    };
    for (name, setting) in section(root, "partners") {
        let Some(partner) = config.partners.get(name) else { continue };
        if partner.url.is_some() && (sends_to_any || relayed_to.contains(&&partner.name)) {
            sending(partner, &ours, setting);
        }
        if receives {
            receiving(partner, config, &ours, setting);
        }
    }
}

struct Ours {
    can_sign: bool,
    has_receipt_url: bool,
}

fn section<'a>(root: Setting<'a>, name: &str) -> impl Iterator<Item = (&'a str, Setting<'a>)> {
    root.child(name).into_iter().flat_map(Setting::entries)
}

fn sending(partner: &Partner, ours: &Ours, setting: Setting<'_>) {
    if partner.encrypt.is_some() && !partner.verification_certificates().any(|it| it.can_encrypt())
    {
        setting.at("encrypt").error(
            "messages to this partner are encrypted, which needs their RSA certificate; add it to \
             `certificates`, or set encrypt = \"none\"",
        );
    }
    if partner.sign.is_some() && !ours.can_sign {
        setting.at("sign").error(
            "messages to this partner are signed, and no station has a key; add one to a \
             station's `keys`, or set sign = \"none\"",
        );
    }
    if partner.receipt != Receipt::None && partner.signed_receipt && partner.certificates.is_empty()
    {
        setting.at("signed_receipt").error(
            "their signed receipts cannot be verified without their certificate; add it to \
             `certificates`, or set signed_receipt = false",
        );
    }
    if partner.receipt == Receipt::Async && !ours.has_receipt_url {
        setting.at("receipt").error(
            "an asynchronous receipt needs an address to come back to; set `public_url` on an \
             as2-receiver, or use receipt = \"sync\"",
        );
    }
}

/// Only warnings, since the partner may never send anything.
fn receiving(partner: &Partner, config: &Config, ours: &Ours, setting: Setting<'_>) {
    if partner.require_signature && partner.certificates.is_empty() {
        setting.at("require_signature").warn(
            "all they send will be refused, as no certificate verifies it; add theirs to \
             `certificates`, or set require_signature = false",
        );
    }
    if partner.require_encryption && !ours.can_sign {
        setting.at("require_encryption").warn(
            "all they send will be refused, as no station has a key to decrypt it; add one to a \
             station's `keys`, or set require_encryption = false",
        );
    }
    let has_tls = |kind: &SourceKind| match kind {
        SourceKind::As2Receiver(it) => it.tls.is_some(),
        SourceKind::FilePoller(_) => false,
    };
    if !partner.client_certificates.is_empty()
        && !config.sources.values().any(|source| has_tls(&source.kind))
    {
        setting
            .at("client_certificates")
            .warn("no as2-receiver serves HTTPS, so none can be shown; give the receiver `tls`");
    }
}

/// The receivers' sockets allow port sharing, so the kernel would not object to a clash.
fn listeners(config: &Config, root: Setting<'_>) {
    let clash = |a: SocketAddr, b: SocketAddr| {
        let covers = a.ip() == b.ip() || a.ip().is_unspecified() || b.ip().is_unspecified();
        a.port() != 0 && a.port() == b.port() && covers
    };
    let mut taken = vec![("the API".to_owned(), config.api.listen)];
    for (name, setting) in section(root, "sources") {
        let source = config.sources.get(name).filter(|source| source.enabled);
        let Some(SourceKind::As2Receiver(receiver)) = source.map(|it| &it.kind) else { continue };
        if let Some((other, address)) = taken.iter().find(|(_, it)| clash(*it, receiver.listen)) {
            setting
                .at("listen")
                .error(format!("{other} listens on {address} too; choose another port"));
        }
        taken.push((format!("source `{name}`"), receiver.listen));
    }
}
