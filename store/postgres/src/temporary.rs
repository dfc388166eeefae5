//! A database of its own on a server, for a demonstration or a test.

use crate::connection::Connection;
use crate::error::DatabaseError;
use crate::url::Server;

/// Dropping it removes the database. Both that and making it block.
pub struct TemporaryDatabase {
    server: Server,
    name: String,
    url: String,
}

/// On a thread of its own, since the caller's may run another runtime.
fn execute(server: &Server, sql: &str) -> Result<(), DatabaseError> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(DatabaseError::away)?;
        runtime.block_on(async { Connection::open(server).await?.execute(sql).await })
    };
    let ended = std::thread::scope(|scope| scope.spawn(run).join());
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl TemporaryDatabase {
    /// `url` is that of any database on the server. Its user must be allowed to create one.
    pub fn create(url: &str) -> Result<TemporaryDatabase, DatabaseError> {
        let (server, url) = (Server::parse(url)?, url.trim());
        let name = format!("consign_temporary_{:016x}", fastrand::u64(..));
        execute(&server, &format!("CREATE DATABASE {name}")).map_err(|error| {
            DatabaseError::Refused(format!(
                "cannot create a database, which needs CREATEDB: {error}"
            ))
        })?;
        // A later `dbname` overrides the URL's path.
        let url = format!("{url}{}dbname={name}", if url.contains('?') { '&' } else { '?' });
        Ok(TemporaryDatabase { server, name, url })
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for TemporaryDatabase {
    fn drop(&mut self) {
        if let Err(error) =
            execute(&self.server, &format!("DROP DATABASE {} WITH (FORCE)", self.name))
        {
            tracing::warn!("the database {} is left behind; drop it: {error}", self.name);
        }
    }
}
