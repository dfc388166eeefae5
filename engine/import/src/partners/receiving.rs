//! What a partner's messages must be like, from its inbound partnerships.

use std::collections::BTreeSet;

use anyhow::Result;
use toml_edit::{Table, value};

use crate::draft::ImportDraft;
use crate::openas2::{Installation, Partnership};

/// On an inbound partnership these only describe the partner's habits. OpenAS2 ignores them too.
const FOR_SENDING_ONLY: [&str; 12] = [
    "add_custom_mime_headers_to_http",
    "as2_url",
    "as2_mdn_to",
    "as2_mdn_options",
    "compression_mode",
    "compression_type",
    "content_transfer_encoding",
    "content_type",
    "custom_mime_headers",
    "rename_digest_to_old_name",
    "resend_max_retries",
    "subject",
];

pub fn add(
    inbound: &[&Partnership],
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) -> Result<()> {
    // OpenAS2 takes the MIC with the digest that the sender asks for, whatever the signature's is.
    entry["mic_digest"] = value("requested");
    let Some(first) = inbound.first() else { return Ok(()) };
    let mut demands = BTreeSet::new();
    for Partnership { settings, .. } in inbound {
        let demand = from.setting_or_property(settings, "reject_unsigned_messages")?;
        demands.insert(demand.is_some_and(|it| it.eq_ignore_ascii_case("true")));
        for name in ["sign", "encrypt"] {
            let algorithm = settings.get(name)?.unwrap_or_default().to_ascii_lowercase();
            if algorithm == "md5" || algorithm.starts_with("rc2") {
                entry["allow_weak_algorithms"] = value(true);
            }
        }
        settings.tick_off(&FOR_SENDING_ONLY);
    }
    if demands.len() > 1 {
        let text = "signatures are now required of them for every station";
        draft.report.note(&first.settings.place, text);
    }
    entry["require_signature"] = value(demands.contains(&true));
    entry["require_encryption"] = value(false);
    Ok(())
}
