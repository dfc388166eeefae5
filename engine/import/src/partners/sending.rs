//! How we send to a partner, from its outbound partnerships.

use std::collections::BTreeSet;

use anyhow::Result;
use consign_cms::{Cipher, Digest};
use toml_edit::{Item, Table, value};

use super::{connection, content_type, headers};
use crate::draft::ImportDraft;
use crate::openas2::{Installation, Partnership, Settings, is_template, translate};

const RECEIPT_WAIT_SECONDS_DEFAULT: u64 = 4560;

pub fn add(
    outbound: &[&Partnership],
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let Some((first, others)) = outbound.split_first() else { return Ok(()) };
    let mut settings = profile(first, from, draft)?;
    for other in others {
        let theirs = profile(other, from, draft)?;
        let names: BTreeSet<_> = settings.iter().chain(&theirs).map(|(name, _)| name).collect();
        let text = |table: &Table, name| table.get(name).map(ToString::to_string);
        for name in names.into_iter().filter(|name| text(&settings, name) != text(&theirs, name)) {
            let text = format!("a partner has one `{name}`; that of its first partnership is used");
            draft.report.note(&other.settings.place, text);
        }
    }
    let encrypts = settings.get("encrypt").and_then(Item::as_str) != Some("none");
    let wants_signature = settings.get("signed_receipt").and_then(Item::as_bool) == Some(true);
    if from.main_entry(&first.receiver).is_none() && (encrypts || wants_signature) {
        settings.remove("url");
        let text = "nothing can be sent without their certificate; add it, and then the `url`";
        draft.report.note(&first.settings.place, text);
    }
    entry.extend(settings);
    Ok(())
}

fn profile(
    partnership: &Partnership,
    from: &Installation,
    draft: &mut ImportDraft,
) -> Result<Table> {
    let (settings, mut entry) = (&partnership.settings, Table::new());
    match settings.get("as2_url")?.map(|url| partnership.fill_in(url)) {
        Some(url) if !is_template(&url) => entry["url"] = value(url),
        _ => draft.report.note(&settings.place, "`as2_url` is missing or varies; set a `url`"),
    }
    algorithms(settings, &mut entry, draft)?;
    digest_names(settings, &mut entry)?;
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
    content_type::add(partnership, from, &mut entry, draft)?;
    receipt(settings, from, &mut entry, draft)?;
    connection::add(settings, from, &mut entry, draft)?;
    headers::add(settings, from, &mut entry, draft)?;
    Ok(entry)
}

fn algorithms(settings: &Settings, entry: &mut Table, draft: &mut ImportDraft) -> Result<()> {
    let digest = |name: &str| name.parse::<Digest>().ok().filter(|it| !it.is_weak());
    let cipher = |name: &str| name.parse::<Cipher>().ok().filter(|it| !it.is_weak());
    for (setting, default) in [("sign", "sha256"), ("encrypt", "aes256-cbc")] {
        let wanted = settings.get(setting)?.map(str::to_ascii_lowercase);
        let known = wanted.as_deref().map(|name| match setting {
            "sign" => digest(name).map(Digest::name),
            _ => cipher(name).or_else(|| cipher(&format!("{name}-cbc"))).map(Cipher::name),
        });
        entry[setting] = value(known.unwrap_or(Some("none")).unwrap_or_else(|| {
            let wanted = wanted.as_deref().unwrap_or_default();
            let text = format!("Consign does not send {wanted}; agree on {default} with them");
            draft.report.note(&settings.place, text);
            default
        }));
    }
    Ok(())
}

/// The flag spells a signature's digest. Without a signature, the partner has only ever seen the
/// name in `as2_mdn_options`, which OpenAS2 sends as it is written.
fn digest_names(settings: &Settings, entry: &mut Table) -> Result<()> {
    let has_flag = settings.is("rename_digest_to_old_name", "true")?;
    let asks_by_old_name = requested_digest(settings)?.is_some_and(|name| {
        name.starts_with("sha") && !name.contains('-') && name.parse::<Digest>().is_ok()
    });
    if has_flag || (asks_by_old_name && settings.get("sign")?.is_none()) {
        entry["digest_names"] = value("rfc3851");
    }
    Ok(())
}

/// The first of those in `as2_mdn_options`, in lower case. OpenAS2 expects the MIC to use it.
fn requested_digest(settings: &Settings) -> Result<Option<String>> {
    let options = settings.get("as2_mdn_options")?.unwrap_or_default().to_ascii_lowercase();
    let mut parameters = options.split(';').filter_map(|parameter| parameter.split_once('='));
    let found = parameters.find(|(name, _)| name.trim() == "signed-receipt-micalg");
    // The list starts with `optional` or `required`.
    Ok(found.and_then(|(_, list)| list.split(',').nth(1)).map(|name| name.trim().to_owned()))
}

fn receipt(
    settings: &Settings,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    // A property of this name never reaches the partner, so it does not count.
    let options = settings.get("as2_mdn_options")?.unwrap_or_default();
    let is_async = settings.get("as2_receipt_option")?.is_some();
    if settings.get("as2_mdn_to")?.is_none() {
        entry["receipt"] = value("none");
        return Ok(());
    }
    let is_signed = options.to_ascii_lowercase().contains("pkcs7-signature");
    entry["receipt"] = value(if is_async { "async" } else { "sync" });
    entry["signed_receipt"] = value(is_signed);
    if is_signed {
        let text = "OpenAS2 also took unsigned receipts, and receipts without a MIC, though it \
                    asked for signed ones; Consign fails such a delivery, so set signed_receipt = \
                    false for a partner that sends them";
        draft.report.note(&settings.place, text);
        report_other_mic_digest(settings, entry, draft)?;
    }
    // OpenAS2 gives a message up after this wait and does not send it again, so there is no `resend`.
    if is_async {
        let seconds = from.property("as2_mdn_response_max_wait_seconds")?;
        let seconds = seconds.unwrap_or(RECEIPT_WAIT_SECONDS_DEFAULT.to_string());
        entry["receipt_timeout"] = value(format!("{seconds}s"));
    }
    Ok(())
}

/// Consign asks for the digest that it signs with, or for SHA-256 if it does not sign.
fn report_other_mic_digest(
    settings: &Settings,
    entry: &Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    let signature = entry.get("sign").and_then(Item::as_str).and_then(|name| name.parse().ok());
    let ours: Digest = signature.unwrap_or(Digest::Sha256);
    let requested = requested_digest(settings)?.and_then(|name| name.parse::<Digest>().ok());
    if let Some(requested) = requested.filter(|&requested| requested != ours) {
        let text = format!(
            "receipts are now asked for with a {} MIC, in place of {}",
            ours.name(),
            requested.name()
        );
        draft.report.note(&settings.place, text);
    }
    Ok(())
}
