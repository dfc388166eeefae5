//! When each certificate was last used with each partner, and for what.

use consign_model::{MessageId, Time};
use rusqlite::{Connection, params};

use crate::{CatalogError, Reader};
use consign_search::{CertificateUse, CertificateUses, Purpose};

pub(crate) fn save(connection: &Connection, uses: &CertificateUses) -> rusqlite::Result<()> {
    let mut save = connection.prepare_cached(
        "INSERT INTO certificate_use VALUES (?1, ?2, ?3, ?4, ?5, ?6)
         ON CONFLICT DO UPDATE SET at = ?5, message = ?6 WHERE (?5, ?6) > (at, message)",
    )?;
    for (fingerprint, CertificateUse { partner, station, purpose, at, message }) in uses.iter() {
        let at = at.0.cast_signed();
        save.execute(params![
            fingerprint,
            partner,
            station,
            purpose as u8,
            at,
            message.to_bytes()
        ])?;
    }
    Ok(())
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
        for purpose in Purpose::ALL {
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
