//! The hub's log lines on standard error, as text or JSON.
//!
//! Lines wait in a bounded queue that one thread writes out, so a slow terminal or a full pipe never
//! holds up a shard. While the queue is full, lines are dropped and counted.

use std::io::{self, BufWriter, IsTerminal, Stderr, Write};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, anyhow};
use consign_api::LogStream;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const QUEUED_LINES_MAX: usize = 32 << 10;
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
const LAST_FLUSH_WAIT_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One object a line
    Json,
}

static DROPPED: OnceLock<ErrorCounter> = OnceLock::new();

/// The log thread's writer. It ignores errors, since there is nowhere left to report them.
struct Writer {
    stderr: BufWriter<Stderr>,
    dropped_reported: usize,
}

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.stderr.write_all(line);
        Ok(line.len())
    }

    /// Called whenever the queue is empty.
    fn flush(&mut self) -> io::Result<()> {
        let _ = self.stderr.flush();
        let dropped = DROPPED.get().map_or(0, ErrorCounter::dropped_lines) - self.dropped_reported;
        if dropped > 0 {
            self.dropped_reported += dropped;
            tracing::warn!(
                "{dropped} log lines were dropped, since standard error is read too slowly"
            );
        }
        // Lets lines gather. Otherwise a busy shard would make a system call for each, to wake us.
        std::thread::sleep(FLUSH_INTERVAL);
        Ok(())
    }
}

/// Dropping it waits briefly for the last lines to be written.
pub struct Logging {
    pub stream: LogStream,
    guard: Option<WorkerGuard>,
}

impl Drop for Logging {
    /// If the queue is full the guard prints to standard output, which can block as standard error
    /// does. So it is dropped on another thread.
    fn drop(&mut self) {
        let guard = self.guard.take();
        let (running, ended) = mpsc::channel::<()>();
        let _ = std::thread::Builder::new().spawn(move || drop((guard, running)));
        let _ = ended.recv_timeout(LAST_FLUSH_WAIT_MAX);
    }
}

fn variable(name: &str) -> String {
    let value = std::env::var(name).unwrap_or_default();
    if value.trim().is_empty() { "info".into() } else { value.trim().into() }
}

pub fn start(format: Format) -> anyhow::Result<Logging> {
    let written: Targets = variable("RUST_LOG")
        .parse()
        .context("RUST_LOG reads like `info` or `warn,consign=debug`")?;
    let level = variable("LOG_STREAM_LEVEL");
    let streamed: LevelFilter = level.parse().map_err(|_| {
        anyhow!("LOG_STREAM_LEVEL is {level:?}; use error, warn, info, debug, trace or off")
    })?;
    // What matters of these reaches us as errors. The rest is noise, or has queries with content in them.
    let libraries = ["glommio", "object_store", "tokio_postgres"].map(|it| (it, LevelFilter::OFF));
    let quiet = |targets: Targets| targets.with_targets(libraries);
    let queue = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES_MAX).lossy(true);
    let writer = Writer { stderr: BufWriter::new(io::stderr()), dropped_reported: 0 };
    let (queue, guard) = queue.thread_name("log").finish(writer);
    DROPPED.get_or_init(|| queue.error_counter());
    let layer = tracing_subscriber::fmt::layer().with_writer(queue).with_target(false);
    let layer = match format {
        Format::Text => layer.with_ansi(io::stderr().is_terminal()).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    let stream = LogStream::new();
    let subscriber = tracing_subscriber::registry()
        .with(layer.with_filter(quiet(written)))
        .with(stream.layer().with_filter(quiet(Targets::new().with_default(streamed))));
    tracing::subscriber::set_global_default(subscriber)?;
    Ok(Logging { stream, guard: Some(guard) })
}
