//! The latest log lines, kept in a ring for `GET /logs`.

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_model::Time;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::layer::Context;

const LINES_MAX: usize = 2048;
const LINE_BYTES_MAX: usize = 4096;
/// Starts each field's name and value in a line's text.
const SEPARATOR: char = '\0';

/// Clones share the ring. Writing to it never waits for a reader's client.
#[derive(Clone, Default)]
pub struct LogStream(Arc<Mutex<Ring>>);

#[derive(Default)]
struct Ring {
    lines: VecDeque<LogLine>,
    /// Counts all lines ever written.
    next: u64,
}

#[derive(Clone)]
pub(crate) struct LogLine {
    pub at: Time,
    pub level: Level,
    pub target: &'static str,
    /// All fields in one allocation; they are taken apart only when a client reads them.
    text: String,
}

impl LogLine {
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split(SEPARATOR).filter_map(|field| field.split_once('='))
    }
}

impl LogStream {
    pub fn new() -> LogStream {
        LogStream::default()
    }

    /// Keeps every event that reaches it, so give it a filter.
    pub fn layer<S: Subscriber>(&self) -> impl Layer<S> + use<S> {
        Recorder(self.clone())
    }

    fn ring(&self) -> MutexGuard<'_, Ring> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The number of the next line to be written.
    pub(crate) fn end(&self) -> u64 {
        self.ring().next
    }

    /// Up to `limit` lines from number `wanted` on, and the number of the first, which is higher if
    /// the ring has moved on.
    pub(crate) fn read(&self, wanted: u64, limit: usize) -> (u64, Vec<LogLine>) {
        let ring = self.ring();
        let oldest = ring.next - ring.lines.len() as u64;
        let first = wanted.clamp(oldest, ring.next);
        (first, ring.lines.range((first - oldest) as usize..).take(limit).cloned().collect())
    }
}

struct Recorder(LogStream);

impl<S: Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut text = Text(String::with_capacity(192));
        event.record(&mut text);
        let level = *event.metadata().level();
        let target = event.metadata().target();
        let line = LogLine { at: consign_model::Time::now(), level, target, text: text.0 };
        let mut ring = self.0.ring();
        if ring.lines.len() == LINES_MAX {
            ring.lines.pop_front();
        }
        ring.lines.push_back(line);
        ring.next += 1;
    }
}

struct Text(String);

impl Write for Text {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let room = LINE_BYTES_MAX.saturating_sub(self.0.len());
        self.0.extend(piece[..piece.floor_char_boundary(room)].split(SEPARATOR));
        Ok(())
    }
}

impl Visit for Text {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.0.push(SEPARATOR);
        let _ = write!(self, "{}={value:?}", field.name());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }
}
