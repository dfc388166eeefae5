//! Makes and migrates the schema, and reads what the cluster is.

use std::time::Duration;

use crate::connection::{Connection, within};
use crate::database::Database;
use crate::encryption::{Cipher, random};
use crate::error::DatabaseError;

/// The statements that lead to each version from the one before. Never change one that is released.
const MIGRATIONS: [&[&str]; 1] = [&[
    include_str!("../schema/1-tables.sql"),
    include_str!("../schema/1-messages.sql"),
    include_str!("../schema/1-nodes.sql"),
]];
const VERSION: i32 = MIGRATIONS.len() as i32;
const TIMEOUT: Duration = Duration::from_mins(5);
const SECRET_CHECK: &str = "secret";

/// What is fixed when a cluster is made.
#[derive(Clone)]
pub struct Identity {
    pub id: String,
    /// Keys the hash of repeat keys, as a data directory's does.
    pub hash_key: [u32; 4],
    pub stage: Stage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The store of blobs may not be marked as this cluster's yet.
    New,
    Importing,
    Ready,
}

impl Identity {
    /// Tells this cluster's sequence numbers from those of any other feed.
    pub fn epoch(&self) -> u32 {
        u32::from_le_bytes(blake3::hash(self.id.as_bytes()).as_bytes().as_chunks().0[0])
    }
}

pub(crate) fn hash_key_bytes(hash_key: [u32; 4]) -> Vec<u8> {
    hash_key.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Nodes that start together take turns.
pub(crate) async fn prepare(
    connection: &mut Connection,
    secret: &str,
) -> Result<(Identity, Cipher), DatabaseError> {
    within(TIMEOUT, async {
        connection
            .execute(
                "BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0;
                 SET LOCAL idle_in_transaction_session_timeout = '30s';
                 SELECT pg_advisory_xact_lock(hashtextextended('consign schema', 0))",
            )
            .await?;
        migrate(connection, secret).await?;
        connection.execute("COMMIT").await?;
        read_identity(connection, secret).await
    })
    .await
}

async fn migrate(connection: &mut Connection, secret: &str) -> Result<(), DatabaseError> {
    // Not `to_regclass`, whose cache may be from before the wait for the lock.
    let found = "SELECT EXISTS (SELECT FROM pg_tables WHERE (schemaname, tablename) = ('consign', 'cluster')),
                        EXISTS (SELECT FROM pg_namespace WHERE nspname = 'consign')";
    let found = connection.query_one(found, &[]).await?;
    let version: i32 = match found.try_get(0)? {
        true => {
            connection.query_one("SELECT schema_version FROM cluster", &[]).await?.try_get(0)?
        }
        false => 0,
    };
    let Some(missing) = usize::try_from(version).ok().and_then(|done| MIGRATIONS.get(done..))
    else {
        return Err(DatabaseError::Refused(format!(
            "the database has schema version {version}, and this release of Consign knows only up \
             to {VERSION}; upgrade this node"
        )));
    };
    let create = (!found.try_get::<_, bool>(1)?).then_some("CREATE SCHEMA consign");
    for statements in create.iter().chain(missing.iter().copied().flatten()) {
        connection.execute(statements).await.map_err(|error| {
            DatabaseError::Refused(format!(
                "cannot set up the schema `consign`; let the URL's user own the database or that \
                 schema, and keep other tables out of it: {error}"
            ))
        })?;
    }
    if version == 0 {
        let (salt, id) = (random::<16>()?, format!("{:032x}", u128::from_ne_bytes(random()?)));
        let check = Cipher::new(secret, &salt)?.encrypt(SECRET_CHECK, &[])?;
        let insert = "INSERT INTO cluster VALUES ($1, $2, $3, $4, $5, 'new')";
        connection
            .query(insert, &[&VERSION, &id, &&random::<16>()?[..], &&salt[..], &check])
            .await?;
    } else if version < VERSION {
        connection.query("UPDATE cluster SET schema_version = $1", &[&VERSION]).await?;
    }
    Ok(())
}

async fn read_identity(
    connection: &mut Connection,
    secret: &str,
) -> Result<(Identity, Cipher), DatabaseError> {
    let row = connection.query_one("SELECT * FROM cluster", &[]).await?;
    let cipher = Cipher::new(secret, row.try_get("salt")?)?;
    cipher.decrypt(SECRET_CHECK, row.try_get("secret_check")?).map_err(|_| {
        let text = "CONSIGN_CLUSTER_SECRET is not the secret that this cluster was made with; give \
                    every node the same one";
        DatabaseError::Refused(text.into())
    })?;
    let words = row.try_get::<_, &[u8]>("hash_key")?.as_chunks().0;
    let words =
        <[[u8; 4]; 4]>::try_from(words).map_err(|_| DatabaseError::Damaged("a key".into()))?;
    let stage = match row.try_get("stage")? {
        "new" => Stage::New,
        "importing" => Stage::Importing,
        _ => Stage::Ready,
    };
    Ok((
        Identity { id: row.try_get("id")?, hash_key: words.map(u32::from_le_bytes), stage },
        cipher,
    ))
}

impl Database {
    /// For when the store of blobs is marked. Says whether nodes may join: an import may have begun.
    pub async fn mark_ready(&self) -> Result<bool, DatabaseError> {
        let sql = "UPDATE cluster SET stage = 'ready' WHERE stage <> 'importing' AND hash_key = $1
                   RETURNING true";
        Ok(!self.query(sql, &[&hash_key_bytes(self.identity().hash_key)]).await?.is_empty())
    }
}
