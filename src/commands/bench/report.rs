//! The figures of a run, as JSON or as a table.

use serde::Serialize;

use super::args::{LoadArgs, Profile};
use super::load::{Causes, Outcome};

#[derive(Serialize)]
pub struct Report {
    profile: Profile,
    payload_bytes: u64,
    connections: u16,
    offered_per_second: Option<f64>,
    seconds: f64,
    ok: u64,
    failed: u64,
    unsent: u64,
    per_second: f64,
    errors: Causes,
    #[serde(flatten)]
    latency: Option<Latency>,
    sampled: usize,
    sample_faults: Causes,
    client_cpu_cores: f64,
    #[serde(flatten)]
    server: Option<Server>,
}

#[derive(Serialize)]
struct Latency {
    p50_ms: f64,
    p90_ms: f64,
    p99_ms: f64,
    p999_ms: f64,
    max_ms: f64,
}

#[derive(Serialize)]
struct Server {
    server_cpu_ms_per_message: f64,
    server_rss_mib: f64,
    server_peak_rss_mib: f64,
}

pub fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

impl Report {
    pub fn new(args: &LoadArgs, outcome: Outcome) -> Self {
        let seconds = outcome.elapsed.as_secs_f64();
        let ok = outcome.acknowledged;
        let at = |quantile| outcome.latency_micros.value_at_quantile(quantile) as f64 / 1000.0;
        Self {
            profile: args.profile,
            payload_bytes: args.size.0,
            connections: args.connections,
            offered_per_second: args.rate,
            seconds: rounded(seconds),
            ok,
            failed: outcome.errors.total(),
            unsent: outcome.unsent,
            per_second: rounded(ok as f64 / seconds),
            latency: (ok > 0).then(|| Latency {
                p50_ms: at(0.5),
                p90_ms: at(0.9),
                p99_ms: at(0.99),
                p999_ms: at(0.999),
                max_ms: at(1.0),
            }),
            errors: outcome.errors,
            sampled: outcome.sampled,
            sample_faults: outcome.sample_faults,
            client_cpu_cores: rounded(outcome.client_cpu.as_secs_f64() / seconds),
            server: outcome.server.filter(|_| ok > 0).map(|usage| Server {
                server_cpu_ms_per_message: rounded(usage.cpu.as_secs_f64() * 1000.0 / ok as f64),
                server_rss_mib: rounded(usage.resident_kib as f64 / 1024.0),
                server_peak_rss_mib: rounded(usage.peak_resident_kib as f64 / 1024.0),
            }),
        }
    }

    pub fn is_clean(&self) -> bool {
        self.ok > 0 && self.failed == 0 && self.sample_faults.total() == 0
    }

    pub fn table(&self) -> String {
        let mut rows = vec![
            ("Acknowledged", format!("{} in {:.2} s", self.ok, self.seconds)),
            ("Rate", format!("{:.1} a second", self.per_second)),
        ];
        if let Some(Latency { p50_ms, p90_ms, p99_ms, p999_ms, max_ms }) = self.latency {
            let text = format!(
                "p50 {p50_ms:.2}, p90 {p90_ms:.2}, p99 {p99_ms:.2}, p99.9 {p999_ms:.2}, max {max_ms:.2}"
            );
            rows.push(("Latency (ms)", text));
        }
        if self.unsent > 0 {
            rows.push((
                "Unsent",
                format!("{} were due while every connection was busy", self.unsent),
            ));
        }
        rows.push(("Failed", self.failed.to_string()));
        rows.extend(cause_rows(&self.errors));
        let verified = self.sampled as u64 - self.sample_faults.total();
        rows.push(("Verified", format!("{verified} of {} sampled receipts", self.sampled)));
        rows.extend(cause_rows(&self.sample_faults));
        if let Some(server) = &self.server {
            rows.push(("Server CPU", format!("{} ms a message", server.server_cpu_ms_per_message)));
            let now = server.server_rss_mib;
            let peak = server.server_peak_rss_mib;
            rows.push(("Server memory", format!("{now:.1} MiB, at most {peak:.1} MiB")));
        }
        rows.push(("Client CPU", format!("{:.2} cores", self.client_cpu_cores)));
        rows.iter()
            .map(|(label, value)| format!("{label:<15}{value}"))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// A cause may quote the server, whose text must not steer the terminal.
fn cause_rows(causes: &Causes) -> impl Iterator<Item = (&'static str, String)> {
    causes
        .0
        .iter()
        .map(|(cause, count)| ("", format!("{count} × {}", cause.replace(char::is_control, " "))))
}
