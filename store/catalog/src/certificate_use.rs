//! When each certificate was last used with each partner, and for what.

use std::collections::BTreeMap;

use consign_model::{
    Attributes, DeliveryState, Direction, Facts, MessageId, SmolStr, State, Time, Verdict,
};
use rusqlite::{Connection, params};

use crate::{CatalogError, Reader};
use consign_search::{CertificateUse, Purpose};

/// Each with the detail, of an inbound message or of a request, that names its certificate.
const OF_INBOUND: [(Purpose, &str); 3] = [
    (Purpose::TheyEncrypt, "recipient"),
    (Purpose::TheySign, "signer"),
    (Purpose::WeSignReceipts, "receipt_signer"),
];
const OF_REQUEST: [(Purpose, &str); 3] = [
    (Purpose::WeEncrypt, "recipient"),
    (Purpose::WeSign, "signer"),
    (Purpose::TheySignReceipts, "receipt_signer"),
];

/// The time and message of each fingerprint's latest use.
type LatestUses = BTreeMap<String, (Time, MessageId)>;

/// By partner, station and purpose. A batch writes each row once.
#[derive(Default)]
pub(crate) struct Uses(BTreeMap<(SmolStr, SmolStr, Purpose), LatestUses>);

impl Uses {
    /// Only what the other side has accepted counts: a key that it rejects is not in use there.
    pub fn add(&mut self, id: MessageId, facts: &Facts, state: &State) {
        if state.verdict == Verdict::Accepted {
            self.note(&OF_INBOUND, &facts.details, (&facts.from, &facts.to), (id.time(), id));
        }
        let is_relayed = facts.direction == Direction::Inbound;
        let station = if is_relayed { &SmolStr::default() } else { &facts.from };
        for delivery in state.deliveries.iter().filter(|it| it.state == DeliveryState::Delivered) {
            if let (Some(request), Some(partner)) = (delivery.requests().last(), delivery.partner())
            {
                let parties = (partner, station);
                self.note(
                    &OF_REQUEST,
                    &request.details,
                    parties,
                    (delivery.attempted_at.max(id.time()), id),
                );
            }
        }
    }

    fn note(
        &mut self,
        purposes: &[(Purpose, &str)],
        details: &Attributes,
        (partner, station): (&SmolStr, &SmolStr),
        when: (Time, MessageId),
    ) {
        for &(purpose, name) in purposes {
            let Some(fingerprint) = details.get(name) else { continue };
            let latest = self.0.entry((partner.clone(), station.clone(), purpose)).or_default();
            match latest.get_mut(fingerprint) {
                Some(latest) => *latest = when.max(*latest),
                None => drop(latest.insert(fingerprint.to_owned(), when)),
            }
        }
    }

    pub fn save(&self, connection: &Connection) -> rusqlite::Result<()> {
        let mut save = connection.prepare_cached(
            "INSERT INTO certificate_use VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT DO UPDATE SET at = ?5, message = ?6 WHERE (?5, ?6) > (at, message)",
        )?;
        for ((partner, station, purpose), latest) in &self.0 {
            for (fingerprint, (at, message)) in latest {
                save.execute(params![
                    fingerprint,
                    partner.as_str(),
                    station.as_str(),
                    *purpose as u8,
                    at.0.cast_signed(),
                    message.to_bytes(),
                ])?;
            }
        }
        Ok(())
    }
}

impl Reader<'_> {
    pub(crate) fn certificate_uses(
        &self,
        fingerprint: &str,
    ) -> Result<Vec<CertificateUse>, CatalogError> {
        let mut statement = self.0.prepare_cached(
            "SELECT partner, station, at, message FROM certificate_use
             WHERE fingerprint = ? AND purpose = ?",
        )?;
        let mut uses = Vec::new();
        for (purpose, _) in OF_INBOUND.into_iter().chain(OF_REQUEST) {
            let rows = statement.query_map(params![fingerprint, purpose as u8], |row| {
                Ok(CertificateUse {
                    partner: row.get(0)?,
                    station: row.get(1)?,
                    purpose,
                    at: Time(row.get::<_, i64>(2)?.cast_unsigned()),
                    message: MessageId::from_bytes(row.get(3)?),
                })
            })?;
            uses.extend(rows.collect::<Result<Vec<_>, _>>()?);
        }
        Ok(uses)
    }
}
