//! The handle to the database, with a pool of connections for reading and for control records.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio_postgres::Row;

use crate::connection::{Connection, Parameters, within};
use crate::encryption::Cipher;
use crate::error::DatabaseError;
use crate::schema::{self, Identity};
use crate::url::Server;

/// For what deliveries, receipts and control records need.
const QUICK_CONNECTIONS_MAX: usize = 4;
/// Searches can take long, and must not hold up the rest.
const SEARCH_CONNECTIONS_MAX: usize = 3;
/// A little over the server's own limit on a statement.
const QUERY_TIMEOUT: Duration = Duration::from_secs(35);

/// By the name of a collection, or `nodes`. Each rises with every change.
pub type Versions = BTreeMap<String, i64>;

pub struct Database {
    server: Server,
    runtime: Handle,
    identity: Identity,
    pub(crate) cipher: Cipher,
    idle: Mutex<Vec<Connection>>,
    quick: Semaphore,
    searches: Semaphore,
    trouble: watch::Sender<Option<String>>,
    versions: Mutex<Versions>,
}

/// A connection of the pool. It is closed unless it is given back.
pub(crate) struct Pooled<'a> {
    connection: Connection,
    database: &'a Database,
    _permit: Option<SemaphorePermit<'a>>,
}

impl Deref for Pooled<'_> {
    type Target = Connection;
    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Pooled<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl Pooled<'_> {
    pub fn give_back(self) {
        self.database.idle().push(self.connection);
    }
}

/// Runs a future that needs `runtime` on the calling thread, which must not be one of that runtime's.
pub(crate) fn block_on<T>(runtime: &Handle, work: impl Future<Output = T>) -> T {
    let _context = runtime.enter();
    // The caller may be another runtime's task, whose used-up budget would never be renewed here.
    futures_lite::future::block_on(tokio::task::coop::unconstrained(work))
}

impl Database {
    /// Makes or migrates the schema, and checks the secret. `client` names this process to the
    /// server. It blocks.
    pub fn open(
        url: &str,
        secret: &str,
        client: &str,
        runtime: Handle,
    ) -> Result<Arc<Database>, DatabaseError> {
        let mut server = Server::parse(url)?;
        server.config.application_name(format!("consign {client}"));
        let (identity, cipher) = block_on(&runtime, async {
            schema::prepare(&mut Connection::open(&server).await?, secret).await
        })?;
        Ok(Arc::new(Database {
            server,
            runtime,
            identity,
            cipher,
            idle: Mutex::default(),
            quick: Semaphore::new(QUICK_CONNECTIONS_MAX),
            searches: Semaphore::new(SEARCH_CONNECTIONS_MAX),
            trouble: watch::Sender::new(None),
            versions: Mutex::default(),
        }))
    }

    /// As it was when the database was opened.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// One outside the pool.
    pub async fn connect(&self) -> Result<Connection, DatabaseError> {
        Connection::open(&self.server).await
    }

    /// For a thread that is not the runtime's.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        block_on(&self.runtime, work)
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.borrow().clone()
    }

    /// While there is any, the pool's calls fail at once with its text. Says whether that began or ended.
    pub fn set_trouble(&self, trouble: Option<String>) -> bool {
        if trouble.is_none() && self.trouble.borrow().is_none() {
            return false;
        }
        self.idle().clear();
        let is_troubled = trouble.is_some();
        self.trouble.send_replace(trouble).is_some() != is_troubled
    }

    /// Completes once there is trouble.
    pub async fn troubled(&self) -> DatabaseError {
        let mut watching = self.trouble.subscribe();
        let text = watching.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        DatabaseError::Away(text.unwrap_or_default())
    }

    /// The latest that this process has read or written.
    pub fn versions(&self) -> MutexGuard<'_, Versions> {
        self.versions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn note_version(&self, name: &str, version: i64) {
        let mut versions = self.versions();
        let known = versions.entry(name.into()).or_default();
        *known = version.max(*known);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn pooled(&self) -> Result<Pooled<'_>, DatabaseError> {
        self.take(&self.quick).await
    }

    async fn take<'a>(&'a self, permits: &'a Semaphore) -> Result<Pooled<'a>, DatabaseError> {
        let _permit = permits.acquire().await.ok();
        let idle = std::iter::from_fn(|| self.idle().pop()).find(|it| !it.is_closed());
        let connection = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        Ok(Pooled { connection, database: self, _permit })
    }

    /// Bounds work on the pool.
    pub(crate) async fn guarded<T>(
        &self,
        work: impl Future<Output = Result<T, DatabaseError>>,
    ) -> Result<T, DatabaseError> {
        let troubled = async { Err(self.troubled().await) };
        futures_lite::future::or(troubled, within(QUERY_TIMEOUT, work)).await
    }

    pub(crate) async fn query(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, DatabaseError> {
        self.query_with(&self.quick, sql, parameters).await
    }

    /// As [`Database::query`], for one that may take long.
    pub(crate) async fn search(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, DatabaseError> {
        self.query_with(&self.searches, sql, parameters).await
    }

    async fn query_with(
        &self,
        permits: &Semaphore,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, DatabaseError> {
        self.guarded(async {
            let mut connection = self.take(permits).await?;
            let rows = connection.query(sql, parameters).await?;
            connection.give_back();
            Ok(rows)
        })
        .await
    }
}
