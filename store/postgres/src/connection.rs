//! One connection, with its prepared statements and its time limits.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_postgres::error::Severity;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};

use crate::error::{DatabaseError, describe};
use crate::url::Server;

/// For all hosts together, and the first statements.
const OPEN_TIMEOUT: Duration = Duration::from_secs(8);
const LAST_LOOK: Duration = Duration::from_millis(250);

/// A plan is made once, perhaps while the tables are empty, and must suit them when they are large.
/// The time limits free what a frozen node has locked.
const SETTINGS: &str = "
    SET search_path = consign; SET default_transaction_isolation = 'read committed';
    SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET enable_memoize = off; SET enable_material = off;
    SET statement_timeout = '30s'; SET lock_timeout = '5s';
    SET idle_in_transaction_session_timeout = '5s'; SET client_min_messages = warning;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
";

pub(crate) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Drop it after any error, and after dropping one of its futures.
pub struct Connection {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    has_warned: Arc<AtomicBool>,
    task: JoinHandle<()>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        // It would otherwise wait for the answers to what has been sent.
        self.task.abort();
    }
}

/// Bounds a wait for the database.
pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, DatabaseError>>,
) -> Result<T, DatabaseError> {
    let late = |_| DatabaseError::away(format_args!("it gave no answer within {limit:?}"));
    let mut work = std::pin::pin!(work);
    if let Ok(result) = tokio::time::timeout(limit, &mut work).await {
        return result;
    }
    // If this process was frozen, the answer may have come in time and not have been read yet.
    tokio::time::timeout(LAST_LOOK, work).await.map_err(late)?
}

impl Connection {
    pub(crate) async fn open(server: &Server) -> Result<Connection, DatabaseError> {
        within(OPEN_TIMEOUT, async {
            let mut connection = Connection::connect(server).await?;
            connection.execute(SETTINGS).await?;
            connection.check_durability().await?;
            Ok(connection)
        })
        .await
    }

    async fn connect(server: &Server) -> Result<Connection, DatabaseError> {
        let (client, mut socket) =
            server.config.connect(server.tls.clone()).await.map_err(|error| {
                let (place, cause) = (server.place(), describe(&error));
                // A wrong user or password, or a database that does not exist.
                let is_wrong = |code: &str| code.starts_with("28") || code.starts_with("3D");
                let text = format!("cannot connect to PostgreSQL at {place} ({cause})");
                match error.code().is_some_and(|state| is_wrong(state.code())) {
                    true => DatabaseError::Refused(format!("{text}; check the URL in --cluster")),
                    false => DatabaseError::Away(format!(
                        "{text}; check that it runs, and the URL in --cluster with its `sslmode` \
                         and `sslrootcert`"
                    )),
                }
            })?;
        let has_warned = Arc::new(AtomicBool::new(false));
        let warned = has_warned.clone();
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notice(notice) = message
                    && notice.parsed_severity() == Some(Severity::Warning)
                    && notice.routine() == Some("SyncRepWaitForLSN")
                {
                    warned.store(true, Ordering::SeqCst);
                }
            }
        });
        Ok(Connection { client, statements: HashMap::new(), has_warned, task })
    }

    async fn check_durability(&mut self) -> Result<(), DatabaseError> {
        let sql = "SELECT name FROM unnest(ARRAY['fsync', 'synchronous_commit']) name
                   WHERE current_setting(name) = 'off'";
        match self.query(sql, &[]).await?.first() {
            None => Ok(()),
            Some(row) => Err(DatabaseError::Refused(format!(
                "the database has {} off, so a crash of it could lose messages that have a \
                 receipt; turn that on",
                row.try_get::<_, &str>(0)?
            ))),
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub(crate) async fn query(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, DatabaseError> {
        let statement = match self.statements.get(sql) {
            Some(known) => known.clone(),
            None => {
                let prepared = self.client.prepare(sql).await?;
                self.statements.entry(sql).or_insert(prepared).clone()
            }
        };
        let rows = self.client.query(&statement, parameters).await?;
        self.unless_warned(rows)
    }

    pub(crate) async fn query_one(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Row, DatabaseError> {
        let row = self.query(sql, parameters).await?.pop();
        row.ok_or_else(|| DatabaseError::Damaged("a table that must have a row".into()))
    }

    /// For statements without parameters.
    pub(crate) async fn execute(&mut self, sql: &str) -> Result<(), DatabaseError> {
        self.client.batch_execute(sql).await?;
        self.unless_warned(())
    }

    /// A commit whose wait for the standby is cancelled reports success, with only a warning.
    fn unless_warned<T>(&self, result: T) -> Result<T, DatabaseError> {
        match self.has_warned.load(Ordering::SeqCst) {
            true => Err(DatabaseError::away("a commit did not reach its synchronous standby")),
            false => Ok(result),
        }
    }
}
