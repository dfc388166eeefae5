//! The shards' counters and histograms, and gauges that are read at each scrape.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use consign_config::Config;
use consign_hub::{
    Cluster, Hub, NodeStatus, QueueReport, ServiceState, SystemAlertKind, has_other_side,
};
use consign_model::AlertKind;
use consign_search::StatusCount;
use prometheus_client::encoding::prometheus_text::{self, encode};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::Operations;
use crate::config::certificates::configured_certificates;
use crate::error::Error;
use crate::queues::list::queue_reports;

/// A scrape must work while the catalog is rebuilt, which is when its lag matters.
const SEARCH_TIMEOUT: Duration = Duration::from_millis(500);
/// On a node of a cluster, a scrape goes on without what it cannot read within this time.
const DATABASE_TIMEOUT: Duration = Duration::from_secs(2);
pub const MEDIA_TYPE: &str = prometheus_text::CONTENT_TYPE;

type Labels = Vec<(&'static str, String)>;

/// What a scrape asks the search index.
#[derive(Default)]
struct CatalogCounts {
    messages: Vec<StatusCount>,
    /// By the name of their kind.
    open_alerts: Vec<(&'static str, u64)>,
}

impl CatalogCounts {
    /// It blocks.
    fn read(hub: &Hub) -> CatalogCounts {
        // If it cannot catch up, the counts are those that it has.
        let _ = hub.search(Some(SEARCH_TIMEOUT), |_| Ok(()));
        let messages = hub.search(None, |index| index.counts()).unwrap_or_default();
        let open_alerts = AlertKind::ALL.iter().filter_map(|&kind| {
            Some((kind.name(), hub.search(None, |index| index.open_alerts(kind)).ok()?))
        });
        CatalogCounts { messages, open_alerts: open_alerts.collect() }
    }
}

struct Gauges(Registry);

impl Gauges {
    fn family(&mut self, name: &str, help: &str, series: impl IntoIterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in series {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }

    fn single(&mut self, name: &str, help: &str, value: f64) {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value);
        self.0.register(name, help, gauge);
    }

    fn add_catalog(&mut self, ops: &Operations, lag: u64, counts: CatalogCounts) {
        self.single(
            "catalog_lag_records",
            "Log records that lists and search do not show yet",
            lag as f64,
        );
        let CatalogCounts { messages, open_alerts } = counts;
        let series = |value: fn(&StatusCount) -> u64| {
            messages.iter().map(move |count| {
                let labels = vec![
                    ("direction", count.direction.to_string()),
                    ("status", count.status.to_string()),
                ];
                (labels, value(count) as f64)
            })
        };
        self.family(
            "messages",
            "Stored messages, by direction and status",
            series(|it| it.messages),
        );
        self.family(
            "messages_needing_attention",
            "Those with an error or no route, that nobody has dealt with",
            series(|it| it.needing_attention),
        );
        let system = ops.hub.system_alerts();
        let of_hub = SystemAlertKind::ALL.iter().map(|&kind| {
            (
                kind.name(),
                system.iter().filter(|it| it.kind == kind && it.closed_at.is_none()).count() as u64,
            )
        });
        let alerts = open_alerts
            .into_iter()
            .chain(of_hub)
            .map(|(kind, count)| (vec![("kind", kind.into())], count as f64));
        self.family("alerts_open", "Open alerts, by kind", alerts);
    }

    fn add_queues(&mut self, reports: &[QueueReport], config: &Config) {
        let now = consign_model::Time::now();
        let mut add = |name, help, value: &dyn Fn(&QueueReport) -> f64| {
            let series = reports.iter().map(|report| {
                let queue = &report.queue;
                (
                    vec![
                        ("target", queue.target().map(ToString::to_string).unwrap_or_default()),
                        ("partner", queue.partner().map(ToString::to_string).unwrap_or_default()),
                    ],
                    value(report),
                )
            });
            self.family(name, help, series);
        };
        add("queue_depth", "Deliveries still to be sent or confirmed", &|it| it.depth as f64);
        add("queue_delivering", "Deliveries with an attempt under way, or under a lease", &|it| {
            it.delivering as f64
        });
        add("queue_failed", "Failed deliveries that need a person", &|it| it.failed as f64);
        add("queue_awaiting_receipt", "Deliveries that await a receipt", &|it| {
            it.awaiting_receipt as f64
        });
        add("queue_down", "1 while the other side is down", &|it| {
            (it.down_since.is_some() && has_other_side(&it.queue, config)).into()
        });
        add("queue_oldest_age_seconds", "Age of the first delivery in line", &|it| {
            it.oldest.map_or(0.0, |oldest| now.since(oldest).as_secs_f64())
        });
    }

    fn add_cluster(&mut self, cluster: &dyn Cluster) {
        let status = cluster.status();
        let label = |name: &str| vec![("node", name.to_owned())];
        let series = |value: fn(&NodeStatus) -> f64| {
            status.nodes.iter().map(move |node| (label(&node.name), value(node)))
        };
        self.family(
            "cluster_node_info",
            "The name of the node that answers",
            [(label(cluster.node()), 1.0)],
        );
        self.family(
            "cluster_node_alive",
            "1 while a node runs, and 0 once it has stopped or is lost",
            series(|node| node.state.is_alive().into()),
        );
        self.family(
            "cluster_node_leases",
            "The queues and duties that a node holds",
            series(|node| node.leases.len() as f64),
        );
        self.single(
            "cluster_database_up",
            "1 while this node reaches the database",
            cluster.database_trouble().is_none().into(),
        );
        self.single(
            "cluster_blobs_up",
            "1 while this node reaches the store of blobs",
            cluster.blob_trouble().is_none().into(),
        );
        self.single(
            "cluster_synchronous_standby",
            "1 while commits wait for a standby of the database",
            status.has_synchronous_standby.into(),
        );
    }

    fn add_hub(&mut self, hub: &Hub) {
        let disk = hub.disk_space();
        self.single(
            "disk_size_bytes",
            "Size of the data directory's file system",
            disk.total as f64,
        );
        self.single(
            "disk_free_bytes",
            "Free space on the data directory's file system",
            disk.free as f64,
        );
        self.single(
            "disk_reserve_bytes",
            "Free space below which new messages are refused",
            disk.reserve as f64,
        );
        self.single(
            "mailbox_waiting_claims",
            "Claims that wait for a delivery",
            hub.waiting_claims() as f64,
        );
        self.single(
            "start_time_seconds",
            "When the hub started",
            hub.started_at().0 as f64 / 1000.0,
        );
        self.family(
            "build_info",
            "The release, and the I/O backend",
            [(
                vec![
                    ("version", env!("CARGO_PKG_VERSION").into()),
                    ("io", hub.io_backend().into()),
                ],
                1.0,
            )],
        );
        let services = hub.services().into_iter().map(|service| {
            let labels = vec![("role", service.role.name().into()), ("name", service.name.into())];
            (labels, (service.state == ServiceState::Running).into())
        });
        self.family("service_running", "1 while a source or target runs", services);
        let rules = hub.rules();
        let pauses = rules.config.partners.keys().map(|name| {
            let is_paused = rules.paused_partners().contains_key(name.as_str());
            (vec![("partner", name.to_string())], is_paused.into())
        });
        self.family("partner_paused", "1 while deliveries to a partner are paused", pauses);
        let expiries = configured_certificates(&hub.config()).into_iter().map(|it| {
            let labels = vec![
                ("role", it.role.name().into()),
                ("name", it.name),
                ("fingerprint", it.facts.fingerprint),
            ];
            (labels, it.facts.not_after.0.0 as f64 / 1000.0)
        });
        self.family(
            "certificate_expiry_timestamp_seconds",
            "When a configured certificate expires",
            expiries,
        );
    }
}

async fn read_queues(hub: &Hub) -> Result<Vec<QueueReport>, Error> {
    let mut queues = queue_reports(hub).await?;
    queues.extend(hub.queues().await?.into_iter().filter(|it| it.queue.target().is_none()));
    Ok(queues)
}

/// Nothing, if it fails or is late. A scrape must still say that the database is away.
async fn or_nothing<T: Default>(reading: impl Future<Output = Result<T, Error>>) -> T {
    let read = tokio::time::timeout(DATABASE_TIMEOUT, reading).await;
    read.ok().and_then(Result::ok).unwrap_or_default()
}

/// All metrics in Prometheus's text format.
pub async fn encode_metrics(ops: &Arc<Operations>) -> Result<String, Error> {
    // Before the counts, since reading them lets the catalog catch up.
    let lag = ops.hub.search_lag();
    let queues = read_queues(&ops.hub);
    let counts = ops.blocking(|ops| Ok(CatalogCounts::read(&ops.hub)));
    let (queues, counts) = match ops.hub.cluster() {
        None => (queues.await?, counts.await?),
        Some(cluster) if cluster.database_trouble().is_some() => {
            (or_nothing(queues).await, CatalogCounts::default())
        }
        Some(_) => tokio::join!(or_nothing(queues), or_nothing(counts)),
    };
    ops.blocking(move |ops| {
        let mut gauges = Gauges(Registry::with_prefix("consign"));
        let mut text = String::new();
        gauges.add_catalog(ops, lag, counts);
        gauges.add_queues(&queues, &ops.hub.config());
        gauges.add_hub(&ops.hub);
        if let Some(cluster) = ops.hub.cluster() {
            gauges.add_cluster(cluster);
        }
        for registry in [&ops.hub.metrics().registry, &gauges.0] {
            encode(&mut text, registry).map_err(Error::internal)?;
        }
        Ok(text)
    })
    .await
}
