//! Opens and closes an import. No node joins in between, and one that breaks off can be run again.

use crate::connection::Connection;
use crate::error::DatabaseError;
use crate::schema::hash_key_bytes;

impl Connection {
    /// Removes what an earlier import has left. The connection must stay open until the end.
    pub async fn begin_import(&mut self, hash_key: [u32; 4]) -> Result<(), DatabaseError> {
        let lock = "SELECT pg_try_advisory_lock(hashtextextended('consign import', 0))";
        if !self.query_one(lock, &[]).await?.try_get::<_, bool>(0)? {
            let text = "another import into this cluster is running; wait until it ends";
            return Err(DatabaseError::Refused(text.into()));
        }
        let begin = "UPDATE cluster SET stage = 'importing', hash_key = $1 WHERE stage <> 'ready' RETURNING true";
        if self.query(begin, &[&hash_key_bytes(hash_key)]).await?.is_empty() {
            let text = "the cluster is not empty, since a node has run on it or an import has \
                        finished; import into a new database";
            return Err(DatabaseError::Refused(text.into()));
        }
        self.execute(
            "TRUNCATE nodes, leases, records, audit, changes, messages, contents, repeat_keys, words,
                 counts, alerts, certificate_uses;
             DELETE FROM versions WHERE name NOT IN ('nodes', 'contents')",
        )
        .await
    }

    /// New deliveries get sequence numbers as their tickets, which must come after the imported ones.
    pub async fn end_import(&mut self, last_ticket: u64) -> Result<(), DatabaseError> {
        let sql = "WITH moved AS (UPDATE head SET next = greatest(next, $1::bigint + 1)),
                        removed AS (DELETE FROM nodes)
                   UPDATE cluster SET stage = 'ready'";
        self.query(sql, &[&last_ticket.cast_signed()]).await.map(drop)
    }
}
