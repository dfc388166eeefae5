//! From bytes on disk to a TOML document.

use std::io;
use std::path::Path;

use toml_edit::Document;

use super::tree::Lines;
use crate::problem::Problem;

/// Room for some 50,000 partners.
pub(crate) const CONFIG_BYTES_MAX: u64 = 16 << 20;

/// Reads a regular file. A pipe or device could keep a reload waiting for ever.
pub(crate) fn file(path: &Path, bytes_max: u64) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    if metadata.len() > bytes_max {
        return Err(too_large(bytes_max));
    }
    std::fs::read(path)
}

pub(super) fn too_large(bytes_max: u64) -> io::Error {
    io::Error::other(format!("it is larger than {}", bytesize::ByteSize(bytes_max)))
}

pub(crate) fn load_text(path: &Path) -> Result<String, Problem> {
    let problem = |line, message: String| Problem::new(path, line, message);
    let bytes = file(path, CONFIG_BYTES_MAX).map_err(|error| {
        problem(None, format!("cannot be read: {error}; check the path and its permissions"))
    })?;
    String::from_utf8(bytes).map_err(|error| {
        let line = Lines::new(error.as_bytes()).at(error.utf8_error().valid_up_to());
        problem(
            Some(line),
            "this line is not UTF-8, which TOML requires; save the file as UTF-8".into(),
        )
    })
}

/// The error never quotes the line, which may hold a password.
pub(crate) fn document<'t>(text: &'t str, path: &Path) -> Result<Document<&'t str>, Problem> {
    Document::parse(text).map_err(|error| {
        let line = error.span().map(|span| Lines::new(text.as_bytes()).at(span.start));
        let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        let cause = error.message().trim().replace('\n', ", ");
        let message = format!("not valid TOML: {cause}; {}", syntax_remedy(&cause, written));
        Problem::new(path, line, message)
    })
}

fn syntax_remedy(cause: &str, line: &str) -> &'static str {
    if cause.contains("duplicate") {
        "keep one of the two"
    } else if line.starts_with("```") {
        "remove the Markdown fence"
    } else if line.contains('\0') {
        "save the file as UTF-8, not UTF-16"
    } else if line.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes with straight ones"
    } else if line.contains('\u{a0}') {
        "replace the no-break spaces with plain ones"
    } else if line.trim_end_matches('\r').contains('\r') {
        "save the file with LF or CRLF line ends"
    } else if line.contains('\\') {
        "put text with backslashes in 'single quotes'"
    } else {
        "write each line as [heading] or key = value, with text and durations in \"quotes\""
    }
}
