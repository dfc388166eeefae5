//! Progress on standard error. It is drawn only on a terminal, and leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// For a transfer, whose length may be unknown. Wrap the stream with `wrap_read`.
pub fn bytes(label: &str, length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}, {eta} left",
        None => "{spinner} {msg} {bytes} {bytes_per_sec}",
    };
    start(label, length, template)
}

/// For a known number of steps.
pub fn count(label: &str, total: u64) -> ProgressBar {
    start(label, Some(total), "{msg} {wide_bar} {human_pos}/{human_len}, {eta} left")
}

/// For a wait of unknown length.
pub fn spinner(label: &str) -> ProgressBar {
    start(label, None, "{spinner} {wide_msg} {elapsed}")
}

fn start(label: &str, length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template);
    let bar = length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(super::output::printable(label))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(REDRAW_INTERVAL);
    }
    bar
}
