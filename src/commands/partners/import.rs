//! `consign partners import`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use consign_answers::{ImportResult, ImportedPartner, PartnerImport};
use consign_config::ConfigFile;
use consign_config::spreadsheet::{GivenFiles, PartnerSheet};
use consign_operations::Error;
use consign_operations::partners::{describe_sheet_mistake, import_partners_into_file};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::client::output::{Column, Output, columns, printable, table};
use crate::client::{Answer, Connection, Refusal};

const CSV_BYTES_MAX: u64 = 64 << 20;

const PARTNERS: &[Column<ImportedPartner>] = columns! {
    "ROW": row,
    "PARTNER": name,
    "RESULT": result,
    "KEYS": changed_keys,
};

/// Add and change partners from a spreadsheet that is saved as CSV
///
/// Its columns are `name` and the keys of a partner, such as as2_id, url, certificates and
/// retry.attempts. An empty cell leaves its key alone, and no partner is removed. Certificates are
/// files, named from the spreadsheet's directory. If any row has a mistake, nothing is imported.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign partners import partners.csv --dry-run
  consign partners import partners.csv --into 'partners/{name}.toml'
  consign partners import partners.csv --config consign.toml")]
pub struct Args {
    #[arg(value_name = "FILE.csv")]
    file: PathBuf,
    /// Check it and say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The included file for new partners, from the main file's directory; {name} stands for the
    /// partner's name [default: the main file]
    #[arg(long, value_name = "FILE")]
    into: Option<String>,
    /// Change this configuration file, and call no hub, whatever --url or CONSIGN_URL says
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: &Args, connection: &Connection, output: Output) -> anyhow::Result<ExitCode> {
    let import = import(args, connection).map_err(|error| list_mistakes(&args.file, error))?;
    for warning in &import.warnings {
        eprintln!("warning: {}", printable(&describe_sheet_mistake(warning)));
    }
    output.show(&import.json, || report(&import))?;
    Ok(ExitCode::SUCCESS)
}

fn import(args: &Args, connection: &Connection) -> anyhow::Result<Answer<PartnerImport>> {
    let csv = read(&args.file).with_context(|| format!("cannot read {}", args.file.display()))?;
    let sheet = PartnerSheet::read(&csv).map_err(Error::from)?;
    let files = sheet.read_files(args.file.parent().unwrap_or(Path::new("")))?;
    if let Some(path) = &args.config {
        let file = ConfigFile::read(path, &consign_connectors::kinds())?;
        let import =
            import_partners_into_file(&file, &sheet, &files, args.into.as_deref(), args.dry_run)?;
        return Answer::parse(serde_json::to_value(import)?);
    }
    let boundary = format!("consign-{:032x}", fastrand::u128(..));
    let body = form(&boundary, &csv, &files)?;
    let client = connection.client()?;
    let call = client.post(&["partner-import"]).flag("dry_run", args.dry_run);
    let call = call.query("into", args.into.as_ref());
    let call =
        call.header("Content-Type", Some(format!("multipart/form-data; boundary={boundary}")));
    call.upload(&mut body.as_slice(), Some(body.len() as u64))
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut csv = Vec::new();
    File::open(path)?.take(CSV_BYTES_MAX + 1).read_to_end(&mut csv)?;
    ensure!(
        csv.len() as u64 <= CSV_BYTES_MAX,
        "it is over {CSV_BYTES_MAX} bytes; import it in parts"
    );
    Ok(csv)
}

fn form(boundary: &str, csv: &[u8], files: &GivenFiles) -> std::io::Result<Vec<u8>> {
    let files = files.iter().map(|(name, file)| (name.as_str(), file.content.as_slice()));
    let mut body = Vec::new();
    for (name, content) in [("partners.csv", csv)].into_iter().chain(files) {
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
        write!(body, "--{boundary}\r\n")?;
        write!(body, "Content-Disposition: form-data; name=file; filename*=UTF-8''{name}\r\n\r\n")?;
        body.extend([content, b"\r\n"].concat());
    }
    write!(body, "--{boundary}--\r\n")?;
    Ok(body)
}

/// Prints a line for each mistake, unless the error's own text is that of the only one.
fn list_mistakes(file: &Path, error: anyhow::Error) -> anyhow::Error {
    let mistakes = match error.downcast_ref() {
        Some(Error::Invalid { mistakes, .. }) => mistakes,
        _ => Refusal::mistakes(&error),
    };
    if mistakes.is_empty() {
        return error;
    }
    for mistake in mistakes.iter().filter(|_| mistakes.len() > 1) {
        eprintln!("error: {}", printable(&describe_sheet_mistake(mistake)));
    }
    anyhow::anyhow!("{}: {}", file.display(), printable(&error.to_string()))
}

fn report(import: &PartnerImport) -> String {
    let PartnerImport { added, changed, unchanged, .. } = import;
    let touched = import.partners.iter().filter(|it| it.result != ImportResult::Unchanged);
    let rows = if added + changed > 0 { table(PARTNERS, touched) + "\n" } else { String::new() };
    let note = if import.dry_run { " This was a dry run, so nothing is saved." } else { "" };
    format!("{rows}{added} added, {changed} changed, {unchanged} unchanged.{note}")
}
