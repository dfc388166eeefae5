//! What one entry needs from others. It is an error only where the failure is certain.

use std::net::SocketAddr;

use crate::config::Config;
use crate::model::{Partner, Receipt, check_group_scopes, warn_of_unknown_tags};
use crate::read::Setting;

pub(crate) fn check(config: &Config, root: &Setting) {
    listeners(config, root);
    warn_of_unknown_tags(config, root);
    check_group_scopes(config, root);
    let mut sends_to_any = false;
    let mut relayed_to = Vec::new();
    for (name, setting) in root.child("targets").iter().flat_map(Setting::entries) {
        let overrides = config.targets.get(name).and_then(|it| it.settings.as2_overrides());
        let Some(overrides) = overrides else { continue };
        match overrides.partner.and_then(|name| config.partners.get(name)) {
            None => sends_to_any = true,
            Some(partner) if partner.url.is_some() => relayed_to.push(&partner.name),
            Some(partner) => setting.at("partner").error(format!(
                "`{}` has no address to send to; add `url` to that partner",
                partner.name
            )),
        }
    }
    let receivers: Vec<_> =
        config.sources.values().filter_map(|it| it.settings.as2_address()).collect();
    let ours = OurSide {
        can_sign: config.stations.values().any(|station| !station.keys.is_empty()),
        has_receipt_url: config.receipt_url().is_some(),
        serves_https: receivers.iter().any(|receiver| receiver.has_tls),
    };
    for (name, setting) in root.child("partners").iter().flat_map(Setting::entries) {
        let Some(partner) = config.partners.get(name) else { continue };
        if let Some(sign_with) = setting.child("sign_with") {
            named_key(config, partner, &sign_with);
        }
        if partner.url.is_some() && (sends_to_any || relayed_to.contains(&&partner.name)) {
            sending(partner, &ours, &setting);
        }
        if !receivers.is_empty() && !partner.uses_only_sftp() {
            receiving(partner, &ours, &setting);
        }
    }
}

struct OurSide {
    can_sign: bool,
    has_receipt_url: bool,
    serves_https: bool,
}

fn sending(partner: &Partner, ours: &OurSide, setting: &Setting) {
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

fn named_key(config: &Config, partner: &Partner, setting: &Setting) {
    match config.stations.values().find_map(|station| station.key_named_by(partner)) {
        Some(key) if key.identity.certificate().allows_signing() => {}
        Some(key) => setting.warn(format!(
            "the key usage of {} does not allow signing, so the partner may refuse what it signs; \
             name a key for signing",
            key.file
        )),
        None if partner.sign_with.is_none() => {}
        None => {
            let keys = config.stations.values().flat_map(|station| &station.keys);
            let files: Vec<_> = keys.map(|key| setting.as_written_here(&key.path)).collect();
            setting.error(format!(
                "names no key of a station; add that key to the station's `keys`, remove \
                 `sign_with`, or name one of these: {}",
                if files.is_empty() { "none".to_owned() } else { files.join(", ") }
            ));
        }
    }
}

/// Only warnings, since the partner may never send anything.
fn receiving(partner: &Partner, ours: &OurSide, setting: &Setting) {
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
    if !partner.client_certificates.is_empty() && !ours.serves_https {
        setting
            .at("client_certificates")
            .warn("no as2-receiver serves HTTPS, so none can be shown; give the receiver `tls`");
    }
}

/// The receivers' sockets allow port sharing, so the kernel would not object to a clash.
fn listeners(config: &Config, root: &Setting) {
    let clash = |a: SocketAddr, b: SocketAddr| {
        let covers = a.ip() == b.ip() || a.ip().is_unspecified() || b.ip().is_unspecified();
        a.port() != 0 && a.port() == b.port() && covers
    };
    let mut taken = vec![("the API".to_owned(), config.api.listen)];
    for (name, setting) in root.child("sources").iter().flat_map(Setting::entries) {
        let source = config.sources.get(name).filter(|source| source.enabled);
        let Some(listen) = source.and_then(|it| it.settings.listen_address()) else { continue };
        if let Some((other, address)) = taken.iter().find(|(_, it)| clash(*it, listen)) {
            setting
                .at("listen")
                .error(format!("{other} listens on {address} too; choose another port"));
        }
        taken.push((format!("source `{name}`"), listen));
    }
}
