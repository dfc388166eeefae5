//! The nodes, their sessions and their leases. All their times are on the server's clock.

use std::collections::BTreeSet;
use std::time::Duration;

use consign_model::Time;

use crate::connection::{Connection, within};
use crate::database::Database;
use crate::error::DatabaseError;
use crate::id::{text, time};

/// A session, and every lease that it holds, lasts this long past its latest heartbeat.
pub const LEASE: Duration = Duration::from_secs(8);
/// So that a heartbeat can be lost, and another still come in time.
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Heartbeat {
    pub session: u64,
    /// `running`, `stopping`, or `stopped`, which ends the session.
    pub state: &'static str,
    /// `None` leaves the last one.
    pub report: Option<Vec<u8>>,
    /// It gets those that are free.
    pub wanted: Vec<String>,
    pub released: Vec<String>,
    /// Whether to end the sessions whose lease has run out.
    pub may_give_up_others: bool,
}

pub struct Members {
    /// Every session that had begun by then has a number up to this.
    pub version: u64,
    /// By name.
    pub nodes: Vec<Member>,
    pub has_synchronous_standby: bool,
}

pub struct Member {
    pub name: String,
    pub session: u64,
    /// As in [`Heartbeat`], or `lost`.
    pub state: String,
    pub release: String,
    pub started_at: Time,
    pub seen_at: Time,
    pub leases: Vec<String>,
    /// `None` unless it has changed since the version that the reader had.
    pub report: Option<Vec<u8>>,
}

impl Connection {
    /// Begins a session, and ends any earlier one of this name. `None` if a live node has the name,
    /// unless its `instance` starts with `replaces`.
    pub async fn join(
        &mut self,
        name: &str,
        instance: &str,
        replaces: &str,
    ) -> Result<Option<u64>, DatabaseError> {
        let sql = "SELECT join_cluster($1, $2, $3, $4, make_interval(secs => $5))";
        let (release, lease) = (env!("CARGO_PKG_VERSION"), LEASE.as_secs_f64());
        let row =
            within(TIMEOUT, self.query_one(sql, &[&name, &instance, &replaces, &release, &lease]))
                .await?;
        Ok(row.try_get::<_, Option<i64>>(0)?.map(i64::cast_unsigned))
    }

    /// Returns the leases that the session holds, or `None` if it had ended.
    pub async fn heartbeat(
        &mut self,
        beat: &Heartbeat,
    ) -> Result<Option<BTreeSet<String>>, DatabaseError> {
        let sql = "SELECT heartbeat($1, $2, $3, $4, $5, make_interval(secs => $6), $7)";
        let Heartbeat { session, state, report, wanted, released, may_give_up_others } = beat;
        let (session, lease) = (session.cast_signed(), LEASE.as_secs_f64());
        let parameters: crate::connection::Parameters =
            &[&session, state, report, wanted, released, &lease, may_give_up_others];
        let row = within(TIMEOUT, self.query_one(sql, parameters)).await?;
        Ok(row.try_get::<_, Option<Vec<String>>>(0)?.map(BTreeSet::from_iter))
    }

    pub async fn members(&mut self, known_version: u64) -> Result<Members, DatabaseError> {
        // Commits wait for a standby whenever one is named, whether or not it is there.
        let sql = "
            SELECT v.version, n.name, session, state, release,
                (extract(epoch FROM started_at) * 1000)::bigint AS started_at,
                (extract(epoch FROM seen_at) * 1000)::bigint AS seen_at,
                ARRAY(SELECT l.name FROM leases l WHERE l.session = n.session ORDER BY 1) AS leases,
                CASE WHEN report_version > $1 THEN report END AS report,
                current_setting('synchronous_standby_names') <> ''
                    AND current_setting('synchronous_commit') <> 'local' AS has_standby
            FROM versions v LEFT JOIN nodes n ON true WHERE v.name = 'nodes' ORDER BY n.name";
        let rows = within(TIMEOUT, self.query(sql, &[&known_version.cast_signed()])).await?;
        let mut members = Members { version: 0, nodes: Vec::new(), has_synchronous_standby: false };
        for row in rows {
            members.version = row.try_get::<_, i64>("version")?.cast_unsigned();
            members.has_synchronous_standby = row.try_get("has_standby")?;
            let Some(name) = row.try_get("name")? else { continue };
            members.nodes.push(Member {
                name,
                session: row.try_get::<_, i64>("session")?.cast_unsigned(),
                state: row.try_get("state")?,
                release: row.try_get("release")?,
                started_at: time(row.try_get("started_at")?),
                seen_at: time(row.try_get("seen_at")?),
                leases: row.try_get("leases")?,
                report: row.try_get("report")?,
            });
        }
        Ok(members)
    }
}

impl Database {
    /// Says whether there was such a node, lost or stopped.
    pub async fn forget_node(&self, name: &str) -> Result<bool, DatabaseError> {
        let sql = "WITH gone AS (DELETE FROM nodes WHERE name = $1 AND state IN ('lost', 'stopped') RETURNING 1)
                   SELECT raise_version('nodes') FROM gone";
        Ok(!self.query(sql, &[&text(name)]).await?.is_empty())
    }

    /// Nodes that get a new name at each start would otherwise fill the list.
    pub async fn forget_old_nodes(&self) -> Result<(), DatabaseError> {
        let sql = "WITH gone AS (
                       DELETE FROM nodes WHERE state = 'stopped' AND seen_at < now() - interval '1 day'
                           OR state = 'lost' AND seen_at < now() - interval '30 days' RETURNING 1)
                   SELECT raise_version('nodes') FROM (SELECT FROM gone LIMIT 1) any_gone";
        self.query(sql, &[]).await.map(drop)
    }
}
