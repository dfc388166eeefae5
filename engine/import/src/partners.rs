//! Stations and partners. OpenAS2 has a partnership for each direction; Consign has one profile.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use consign_cms::{Cipher, Digest};
use toml_edit::{InlineTable, Table, value};
use url::Url;

use crate::draft::{ImportDraft, list, table};
use crate::keys::{self, Keys};
use crate::openas2::{Installation, Partnership, Party, translate};
use crate::sides::Sides;

const RECEIPT_WAIT_SECONDS_DEFAULT: u64 = 4560;
/// On an inbound partnership these only describe the partner's habits. OpenAS2 ignores them too.
const FOR_SENDING_ONLY: [&str; 9] = [
    "as2_url",
    "as2_mdn_to",
    "as2_mdn_options",
    "compression_mode",
    "compression_type",
    "content_transfer_encoding",
    "resend_max_retries",
    "subject",
    "content_type",
];

/// A partner's partnerships.
#[derive(Default)]
struct Dealings<'a> {
    outbound: Vec<&'a Partnership>,
    inbound: Vec<&'a Partnership>,
}

pub fn add(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    let dealings = by_partner(from, sides, draft);
    let (mut seen, mut has_expired_station) = (BTreeMap::new(), false);
    let mut partners = Vec::new();
    for party in from.parties() {
        if let Some(aliases) = seen.get(&party.as2_id) {
            if *aliases != &party.aliases {
                let text = "one AS2 ID has different aliases; the first found are used";
                draft.report.note(&format!("partner {}", party.name), text);
            }
            continue;
        }
        seen.insert(&party.as2_id, &party.aliases);
        let keys = Keys::of(party, sides.is_ours(party), from, draft);
        if sides.is_ours(party) {
            has_expired_station |= keys.has_expired();
            let entry = [("as2_id", (&party.as2_id).into()), ("keys", keys.save(true, draft)?)];
            draft.add("stations", sides.name(party), table(entry));
            draft.report.stations.push(party.as2_id.clone());
        } else {
            partners.push((party, keys));
        }
    }
    for (party, keys) in partners {
        let mut entry = profile(party, &keys, dealings.get(&party.as2_id), from, draft)?;
        if has_expired_station || keys.has_expired() {
            entry["allow_expired_certificates"] = value(true);
            let text = "their certificate or ours has expired, so allow_expired_certificates is \
                        set; renew it and remove that";
            draft.report.note(&format!("partner {}", party.name), text);
        }
        draft.add("partners", sides.name(party), entry);
        draft.report.partners += 1;
    }
    save_trusted_certificates(from, draft)
}

fn by_partner<'a>(
    from: &'a Installation,
    sides: &Sides,
    draft: &mut ImportDraft,
) -> BTreeMap<&'a String, Dealings<'a>> {
    let mut all = BTreeMap::<_, Dealings>::new();
    for partnership in &from.partnerships {
        if sides.is_outbound(partnership) {
            all.entry(&partnership.receiver.as2_id).or_default().outbound.push(partnership);
        } else if sides.is_inbound(partnership) {
            all.entry(&partnership.sender.as2_id).or_default().inbound.push(partnership);
        } else {
            let text = "left out, as it does not join one of our stations to a partner";
            partnership.settings.leave_out(text, &mut draft.report);
        }
    }
    if sides.has_several_stations() {
        let text = "every partner can address every station; where no partnership existed, the \
                    message is kept as Not routed";
        draft.report.note("partnerships.xml", text);
    }
    all
}

fn profile(
    party: &Party,
    keys: &Keys<'_>,
    dealings: Option<&Dealings<'_>>,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Table> {
    let certificates = keys.save(false, draft)?;
    let mut entry = table([("as2_id", (&party.as2_id).into()), ("certificates", certificates)]);
    let Some(Dealings { outbound, inbound }) = dealings else { return Ok(entry) };
    receiving(inbound, !outbound.is_empty(), from, &mut entry, draft)?;
    let Some((first, others)) = outbound.split_first() else { return Ok(entry) };
    let mut settings = sending(first, from, draft)?;
    for other in others {
        let theirs = sending(other, from, draft)?;
        let names: BTreeSet<_> = settings.iter().chain(&theirs).map(|(name, _)| name).collect();
        let text = |table: &Table, name| table.get(name).map(ToString::to_string);
        for name in names.into_iter().filter(|name| text(&settings, name) != text(&theirs, name)) {
            let text = format!("a partner has one `{name}`; that of its first partnership is used");
            draft.report.note(&other.settings.place, text);
        }
    }
    let is_set = |name, off: &str| settings.get(name).and_then(|it| it.as_str()) != Some(off);
    let wants_signature = settings.get("signed_receipt").and_then(|it| it.as_bool()) == Some(true);
    if keys.is_empty() && (is_set("encrypt", "none") || wants_signature) {
        settings.remove("url");
        let text = "nothing can be sent without their certificate; add it, and then the `url`";
        draft.report.note(&first.settings.place, text);
    }
    entry.extend(settings);
    Ok(entry)
}

fn receiving(
    inbound: &[&Partnership],
    has_url: bool,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let (mut demands, mut hosts) = (BTreeSet::new(), BTreeSet::new());
    for Partnership { settings, .. } in inbound {
        let demand = from.setting_or_property(settings, "reject_unsigned_messages")?;
        demands.insert(demand.is_some_and(|it| it.eq_ignore_ascii_case("true")));
        for name in ["sign", "encrypt"] {
            let algorithm = settings.get(name)?.unwrap_or_default().to_ascii_lowercase();
            if algorithm == "md5" || algorithm.starts_with("rc2") {
                entry["allow_weak_algorithms"] = value(true);
            }
        }
        let url = settings.get("as2_receipt_option")?.and_then(|url| Url::parse(url).ok());
        hosts.extend(url.as_ref().and_then(Url::host_str).map(str::to_owned));
        settings.tick_off(&FOR_SENDING_ONLY);
    }
    let Some(place) = inbound.first().map(|it| &it.settings.place) else { return Ok(()) };
    if demands.len() > 1 {
        draft.report.note(place, "signatures are now required of them for every station");
    }
    entry["require_signature"] = value(demands.contains(&true));
    entry["require_encryption"] = value(false);
    if !hosts.is_empty() {
        entry["receipt_hosts"] = value(list(&hosts));
    } else if !has_url {
        let text = "if they ask for asynchronous receipts, list their host in `receipt_hosts`";
        draft.report.note(place, text);
    }
    Ok(())
}

fn sending(
    partnership: &Partnership,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Table> {
    let (settings, mut entry) = (&partnership.settings, Table::new());
    match settings.get("as2_url")?.map(|url| partnership.fill_in(url)) {
        Some(url) if !url.contains('$') => entry["url"] = value(url),
        _ => draft.report.note(&settings.place, "`as2_url` is missing or varies; set a `url`"),
    }
    algorithms(partnership, &mut entry, draft)?;
    if settings.get("compression_type")?.is_some_and(|it| !it.eq_ignore_ascii_case("none")) {
        let is_after = settings.is("compression_mode", "compress-after-signing")?;
        entry["compress"] = value(if is_after { "after-signing" } else { "before-signing" });
    }
    settings.tick_off(&["compression_mode"]);
    let encoding = from.setting_or_property(settings, "content_transfer_encoding")?;
    match encoding.unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "binary" => {}
        "base64" => entry["transfer_encoding"] = value("base64"),
        other => draft.report.note(&settings.place, format!("{other} is sent as binary")),
    }
    if let Some(subject) = settings.get("subject")? {
        let fields = [("attributes.filename", "{file_name}")];
        let subject = partnership.fill_in(subject);
        entry["subject"] = value(translate(&subject, &fields, &settings.place, &mut draft.report));
    }
    if let Some(content_type) = from.setting_or_property(settings, "content_type")? {
        entry["content_type"] = value(content_type);
    }
    receipt(partnership, from, &mut entry)?;
    connection(partnership, from, &mut entry, draft)?;
    Ok(entry)
}

fn algorithms(partnership: &Partnership, entry: &mut Table, draft: &mut ImportDraft) -> Result<()> {
    let digest = |name: &str| name.parse::<Digest>().ok().filter(|it| !it.is_weak());
    let cipher = |name: &str| name.parse::<Cipher>().ok().filter(|it| !it.is_weak());
    for (setting, default) in [("sign", "sha256"), ("encrypt", "aes256-cbc")] {
        let wanted = partnership.settings.get(setting)?.map(str::to_ascii_lowercase);
        let known = wanted.as_deref().map(|name| match setting {
            "sign" => digest(name).map(Digest::name),
            _ => cipher(name).or_else(|| cipher(&format!("{name}-cbc"))).map(Cipher::name),
        });
        entry[setting] = value(known.unwrap_or(Some("none")).unwrap_or_else(|| {
            let wanted = wanted.as_deref().unwrap_or_default();
            let text = format!("Consign does not send {wanted}; agree on {default} with them");
            draft.report.note(&partnership.settings.place, text);
            default
        }));
    }
    Ok(())
}

fn receipt(partnership: &Partnership, from: &Installation, entry: &mut Table) -> Result<()> {
    let settings = &partnership.settings;
    let options = from.setting_or_property(settings, "as2_mdn_options")?.unwrap_or_default();
    let is_async = settings.get("as2_receipt_option")?.is_some();
    if settings.get("as2_mdn_to")?.is_none() {
        entry["receipt"] = value("none");
        return Ok(());
    }
    entry["receipt"] = value(if is_async { "async" } else { "sync" });
    entry["signed_receipt"] = value(options.to_ascii_lowercase().contains("pkcs7-signature"));
    if is_async {
        let seconds = from.property("as2_mdn_response_max_wait_seconds")?;
        let seconds = seconds.unwrap_or(RECEIPT_WAIT_SECONDS_DEFAULT.to_string());
        entry["receipt_timeout"] = value(format!("{seconds}s"));
    }
    Ok(())
}

fn connection(
    partnership: &Partnership,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let settings = &partnership.settings;
    for module in from.modules("AS2SenderModule") {
        for (theirs, ours) in [("readtimeout", "timeout"), ("connecttimeout", "connect_timeout")] {
            if let Some(millis) = module.number(theirs)?.filter(|&millis| millis > 0) {
                entry[ours] = value(format!("{}s", (millis + 999) / 1000));
            }
        }
    }
    if let Some(user) = settings.get("http_user")? {
        let password = settings.get("http_password")?.unwrap_or_default();
        entry["auth"] = value(InlineTable::from_iter([("username", user), ("password", password)]));
    }
    if let Some(path) = from.setting_or_property(settings, "https_client_keystore")? {
        let password = from.setting_or_property(settings, "https_client_keystore_password")?;
        let alias = from.setting_or_property(settings, "https_client_cert_alias")?;
        let store = from.open_keystore(&path, &password.unwrap_or_default());
        match store.and_then(|store| keys::save_for_tls(&store, alias.as_deref(), draft)) {
            Ok(tls) => entry["tls"] = value(tls),
            Err(why) => draft.report.note(&settings.place, format!("no client key: {why:#}")),
        }
    }
    Ok(())
}

/// Consign's `ca` replaces the system's authorities, so only the operator can say whom it is for.
fn save_trusted_certificates(from: &Installation, draft: &mut ImportDraft) -> Result<()> {
    for settings in &from.trust_stores {
        let store =
            from.open_keystore(settings.require("filename")?, settings.require("password")?);
        let text = match store {
            Ok(store) => {
                let path = keys::save_certificates("tls-trusted", &store.certificates(), draft)?;
                format!("set tls = {{ ca = \"{path}\" }} on the partners whose servers need it")
            }
            Err(why) => format!("the TLS trust store is left out: {why:#}"),
        };
        settings.leave_out(&text, &mut draft.report);
    }
    Ok(())
}
