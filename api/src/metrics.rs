//! The shards' counters and histograms, and gauges that are read at each scrape.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use consign_catalog::Count;
use consign_config::Config;
use consign_log::AlertKind;
use consign_runtime::{Hub, QueueReport, ServiceState, SystemAlertKind, has_other_side};
use prometheus_client::encoding::prometheus_text::{CONTENT_TYPE, encode};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::app::{App, Shared};
use crate::config::certificates;
use crate::problem::Problem;

/// A scrape must work while the catalog is rebuilt, which is when its lag matters.
const CATALOG_PATIENCE: Duration = Duration::from_millis(500);

type Labels = Vec<(&'static str, String)>;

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

    fn add_catalog(&mut self, app: &App) {
        self.single(
            "catalog_lag_records",
            "Log records that lists and search do not show yet",
            app.catalog.lag() as f64,
        );
        let _ = app.catalog.catch_up(CATALOG_PATIENCE);
        let counts = app.catalog.read(|catalog| catalog.counts()).unwrap_or_default();
        let series = |value: fn(&Count) -> u64| {
            counts.iter().map(move |count| {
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
        let of_messages = AlertKind::ALL.iter().filter_map(|&kind| {
            Some((kind.name(), app.catalog.read(|catalog| catalog.open_alerts(kind)).ok()?))
        });
        let system = app.hub.system_alerts();
        let of_hub = SystemAlertKind::ALL.iter().map(|&kind| {
            (
                kind.name(),
                system.iter().filter(|it| it.kind == kind && it.closed_at.is_none()).count() as u64,
            )
        });
        let alerts = of_messages
            .chain(of_hub)
            .map(|(kind, count)| (vec![("kind", kind.into())], count as f64));
        self.family("alerts_open", "Open alerts, by kind", alerts);
    }

    fn add_queues(&mut self, reports: &[QueueReport], config: &Config) {
        let now = consign_runtime::now();
        let mut add = |name, help, value: &dyn Fn(&QueueReport) -> f64| {
            let series = reports.iter().map(|report| {
                let queue = &report.queue;
                (
                    vec![
                        ("target", queue.target.to_string()),
                        ("partner", queue.partner.to_string()),
                    ],
                    value(report),
                )
            });
            self.family(name, help, series);
        };
        add("queue_depth", "Deliveries still to be sent or confirmed", &|it| it.depth as f64);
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
            "start_time_seconds",
            "When the hub started",
            hub.started_at().0 as f64 / 1000.0,
        );
        self.family(
            "build_info",
            "The release",
            [(vec![("version", env!("CARGO_PKG_VERSION").into())], 1.0)],
        );
        let services = hub.services().into_iter().map(|service| {
            let labels = vec![("role", service.role.name().into()), ("name", service.name.into())];
            (labels, (service.state == ServiceState::Running).into())
        });
        self.family("service_running", "1 while a source or target runs", services);
        let expiries = certificates::configured(&hub.config()).into_iter().map(|it| {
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

/// Prometheus metrics.
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "The text format", body = String)))]
pub(crate) async fn get_metrics(State(app): Shared) -> Result<impl IntoResponse, Problem> {
    let mut queues = crate::queues::reports(&app.hub).await?;
    let of_receipts = app.hub.queues().await?.into_iter().filter(|it| it.queue.target.is_empty());
    queues.extend(of_receipts);
    app.blocking(move |app| {
        let (mut gauges, mut text) = (Gauges(Registry::with_prefix("consign")), String::new());
        gauges.add_catalog(app);
        gauges.add_queues(&queues, &app.hub.config());
        gauges.add_hub(&app.hub);
        for registry in [&app.hub.metrics().registry, &gauges.0] {
            encode(&mut text, registry).map_err(Problem::internal)?;
        }
        Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], text))
    })
    .await
}
