//! `consign messages payload`.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::client::output::printable;
use crate::client::{Client, progress};

const LINE_BYTES_MAX: u64 = 1 << 20;
const BUFFER_BYTES: usize = 256 << 10;

/// Write out a message's content
///
/// A file or a pipe gets the exact bytes. On a terminal, control characters are shown as escapes.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign messages payload ID -o order.edi
  consign messages payload ID --stage receipt | less")]
pub struct Args {
    id: String,
    /// The document, the HTTP body, its headers, both of those, or the receipt
    #[arg(long, default_value = "unpacked", ignore_case = true)]
    #[arg(value_parser = ["unpacked", "received", "headers", "message", "receipt"])]
    stage: String,
    /// Which attachment, counted from 0
    #[arg(long, value_name = "N")]
    part: Option<usize>,
    /// The file to write, which appears or is replaced only once it is whole
    #[arg(long = "output", short = 'o', value_name = "FILE")]
    file: Option<PathBuf>,
}

pub fn run(client: &Client, args: Args) -> anyhow::Result<()> {
    let call = client.get(&["messages", &args.id, "payload"]);
    let call = call.query("stage", Some(args.stage.to_lowercase())).query("part", args.part);
    let body = call.open()?.into_body();
    let file = args.file.filter(|path| path != Path::new("-"));
    if file.is_none() && io::stdout().is_terminal() {
        return Ok(show(BufReader::new(body.into_reader()), io::stdout().lock())?);
    }
    let bar = progress::bytes(&args.stage, body.content_length());
    let mut content = BufReader::with_capacity(BUFFER_BYTES, bar.wrap_read(body.into_reader()));
    match file {
        Some(path) => {
            save(content, &path).with_context(|| format!("cannot save {}", path.display()))
        }
        None => {
            io::copy(&mut content, &mut io::stdout()).context("the content is incomplete")?;
            Ok(io::stdout().flush()?)
        }
    }
}

fn save(mut content: impl Read, path: &Path) -> io::Result<()> {
    // A device, a pipe or a link is written to, never replaced.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return io::copy(&mut content, &mut fs::File::create(path)?).map(drop);
    }
    let permissions = path.metadata().map_or(Permissions::from_mode(0o666), |it| it.permissions());
    let directory = path.parent().unwrap_or(Path::new("."));
    let mut temporary = tempfile::Builder::new().permissions(permissions).tempfile_in(directory)?;
    io::copy(&mut content, &mut temporary)?;
    temporary.persist(path)?;
    Ok(())
}

fn show(mut content: impl BufRead, mut terminal: impl Write) -> io::Result<()> {
    let mut line = Vec::new();
    while content.by_ref().take(LINE_BYTES_MAX).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        writeln!(terminal, "{}", printable(text.lines().next().unwrap_or_default()))?;
        line.clear();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_terminal_gets_the_lines_and_no_control_character() {
        let mut shown = Vec::new();
        super::show(&b"ISA\x1d00\r\n\x1b[2J\xff\rend"[..], &mut shown).unwrap();
        assert_eq!(String::from_utf8(shown).unwrap(), "ISA\\u{1d}00\n\\u{1b}[2J\u{fffd}\\rend\n");
    }
}
