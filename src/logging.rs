//! The hub's log lines on standard error, as text or JSON.
//!
//! Lines gather in a buffer that one thread writes out, so a slow terminal or a full pipe never
//! holds up a shard, and a busy hub makes one system call for many lines.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use consign_api::LogStream;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const BUFFER_BYTES_MAX: usize = 8 << 20;
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
const LAST_FLUSH_WAIT_MAX: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One object a line
    Json,
}

struct Buffer {
    bytes: Vec<u8>,
    lines_dropped: u64,
    is_writing: bool,
}

static BUFFER: Mutex<Buffer> =
    Mutex::new(Buffer { bytes: Vec::new(), lines_dropped: 0, is_writing: false });

fn buffer() -> MutexGuard<'static, Buffer> {
    BUFFER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gets one whole line in each call.
struct Buffered;

impl Write for Buffered {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut buffer = buffer();
        match buffer.bytes.len() < BUFFER_BYTES_MAX {
            true => buffer.bytes.extend_from_slice(line),
            false => buffer.lines_dropped += 1,
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_out() {
    loop {
        std::thread::sleep(FLUSH_INTERVAL);
        let mut taken = buffer();
        let (bytes, dropped) =
            (std::mem::take(&mut taken.bytes), std::mem::take(&mut taken.lines_dropped));
        taken.is_writing = true;
        drop(taken);
        let _ = io::stderr().write_all(&bytes);
        if dropped > 0 {
            tracing::warn!(
                "{dropped} log lines were dropped, since standard error is read too slowly"
            );
        }
        buffer().is_writing = false;
    }
}

/// Dropping it waits briefly for the last lines to be written.
pub struct Logging(pub LogStream);

impl Drop for Logging {
    fn drop(&mut self) {
        let started = Instant::now();
        let is_pending = |buffer: MutexGuard<Buffer>| buffer.is_writing || !buffer.bytes.is_empty();
        while is_pending(buffer()) && started.elapsed() < LAST_FLUSH_WAIT_MAX {
            std::thread::sleep(Duration::from_millis(2));
        }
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
    // What matters of glommio reaches us as errors; an operator can do nothing about the rest.
    let quiet = |targets: Targets| targets.with_target("glommio", LevelFilter::OFF);
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Buffered).with_target(false);
    let layer = match format {
        Format::Text => layer.with_ansi(io::stderr().is_terminal()).boxed(),
        Format::Json => layer.json().flatten_event(true).boxed(),
    };
    let stream = LogStream::new();
    let subscriber = tracing_subscriber::registry()
        .with(layer.with_filter(quiet(written)))
        .with(stream.layer().with_filter(quiet(Targets::new().with_default(streamed))));
    tracing::subscriber::set_global_default(subscriber)?;
    std::thread::Builder::new().name("log".into()).spawn(write_out)?;
    Ok(Logging(stream))
}
