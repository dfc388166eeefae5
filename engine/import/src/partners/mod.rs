//! Partners' profiles. OpenAS2 has a partnership for each direction; Consign has one profile.

mod certificates;
mod connection;
mod content_type;
mod directions;
mod headers;
mod receipt_delivery;
mod receiving;
mod sending;
mod trust;

use anyhow::Result;
use toml_edit::{Table, value};

use crate::draft::{ImportDraft, table};
use crate::keys;
use crate::openas2::{Installation, Party};
use crate::sides::Sides;
use crate::stations::Stations;
use directions::Directions;
use trust::Trust;

pub fn add(
    from: &Installation,
    sides: &Sides,
    stations: &Stations<'_>,
    draft: &mut ImportDraft,
) -> Result<()> {
    let mut all_directions = directions::by_partner(from, sides, draft);
    let trust = Trust::read(from, draft)?;
    for mentions in from.parties_by_id().iter().filter(|it| !sides.is_ours(it.first)) {
        let party = mentions.first;
        let directions = all_directions.remove(&party.as2_id).unwrap_or_default();
        let certificates = certificates::save(mentions, &directions, from, draft)?;
        let mut entry = table([("as2_id", (&party.as2_id).into()), ("certificates", certificates)]);
        receiving::add(&directions.inbound, from, &mut entry, draft)?;
        sending::add(&directions.outbound, from, &mut entry, draft)?;
        if let Some(file) = stations.sign_with(&directions.outbound, &directions.inbound, draft) {
            entry["sign_with"] = value(file);
        }
        receipt_delivery::add(&directions.inbound, from, &mut entry, draft)?;
        trust.add(&directions, &mut entry, draft);
        allow_expired(party, &directions, from, &mut entry, draft);
        draft.add("partners", sides.name(party), entry);
        draft.report.partners += 1;
    }
    Ok(())
}

/// OpenAS2 goes on using a certificate after its end.
fn allow_expired(
    party: &Party,
    directions: &Directions<'_>,
    from: &Installation,
    entry: &mut Table,
    draft: &mut ImportDraft,
) {
    let partnerships = directions.outbound.iter().chain(&directions.inbound);
    let parties = partnerships.flat_map(|it| [&it.sender, &it.receiver]).chain([party]);
    if parties.filter_map(|party| from.main_entry(party)).any(keys::has_expired) {
        entry["allow_expired_certificates"] = value(true);
        let text = "their certificate or ours has expired, so allow_expired_certificates is set; \
                    renew it and remove that";
        draft.report.note(&party.place(), text);
    }
}

/// The `url` of a profile in the making.
fn url_of(entry: &Table) -> Option<url::Url> {
    entry.get("url")?.as_str()?.parse().ok()
}
