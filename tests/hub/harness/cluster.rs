//! Makes each test's hub a cluster of two nodes, where `tests/cluster/run` provides the servers.
//!
//! The first node uses the test's directory and listens on 127.0.0.1, and the second on 127.0.0.2.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use consign_postgres::{Database, PostgresControl, TemporaryDatabase};
use tokio::runtime::Runtime;

pub const HOSTS: [&str; 2] = ["127.0.0.1", "127.0.0.2"];

const SECRET: &str = "a secret for the tests";
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub struct Cluster {
    database: TemporaryDatabase,
    blobs: String,
    requests: AtomicUsize,
    pub is_first_only: AtomicBool,
}

pub fn is_cluster() -> bool {
    std::env::var_os("CONSIGN_TEST_POSTGRES").is_some()
}

impl Cluster {
    /// Without a bucket, the blobs go where a single hub in `directory` would have them.
    pub fn if_wanted(directory: &Path) -> Option<Cluster> {
        let database =
            TemporaryDatabase::create(&std::env::var("CONSIGN_TEST_POSTGRES").ok()?).unwrap();
        let blobs = match std::env::var("CONSIGN_TEST_BLOBS") {
            Ok(bucket) => format!("{bucket}/{:016x}", fastrand::u64(..)),
            Err(_) => {
                std::fs::create_dir(directory.join("blobs")).unwrap();
                format!("file://{}", directory.display())
            }
        };
        Some(Cluster {
            database,
            blobs,
            requests: AtomicUsize::new(0),
            is_first_only: false.into(),
        })
    }

    pub fn environment(&self) -> [(&str, &str); 3] {
        [
            ("CONSIGN_CLUSTER", self.database.url()),
            ("CONSIGN_BLOBS", &self.blobs),
            ("CONSIGN_CLUSTER_SECRET", SECRET),
        ]
    }

    pub fn control_store(&self) -> PostgresControl {
        let database =
            Database::open(self.database.url(), SECRET, "test", RUNTIME.handle().clone());
        PostgresControl::new(database.unwrap(), "")
    }

    /// The nodes take turns, as behind a load balancer.
    pub fn next_host(&self) -> &'static str {
        if self.is_first_only.load(Ordering::Relaxed) {
            return HOSTS[0];
        }
        HOSTS[self.requests.fetch_add(1, Ordering::Relaxed) % HOSTS.len()]
    }

    pub fn arguments(node: usize) -> Vec<&'static str> {
        let own = [&["--node", "first"][..], &["--node", "second", "--data", "second-node"]][node];
        [&["serve", "--shards", "2", "--bind", HOSTS[node]], own].concat()
    }
}
