//! `consign check`.

use std::io::Write;
use std::process::ExitCode;

use consign_config::Config;

use super::Location;

/// Check the configuration and the keys it names
///
/// Prints every mistake with its file, line and remedy, and exits with 2 if there is one. Warnings,
/// such as a certificate that expires within 30 days, do not change the exit status.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
    /// Print the configuration's JSON Schema, for editors, and check nothing
    #[arg(long)]
    schema: bool,
    /// Read no private key, secret file or environment variable, and list each that is passed over
    #[arg(long, conflicts_with = "schema")]
    no_secrets: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let kinds = consign_connectors::kinds();
    if args.schema {
        writeln!(std::io::stdout(), "{:#}", kinds.schema())?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = args.location.config_path();
    if consign_config::has_unfinished_change(&path) {
        eprintln!(
            "warning: a change of these files is half made; the hub completes it as it starts"
        );
    }
    let (config, passed_over) = match args.no_secrets {
        true => Config::read_without_secrets(&path, &kinds)?,
        false => (Config::read(&path, &kinds)?, Vec::new()),
    };
    for secret in &passed_over {
        writeln!(std::io::stdout(), "passed over: {secret}")?;
    }
    for warning in &config.warnings {
        eprintln!("warning: {warning}");
    }
    let counts = [
        (config.stations.len(), "station"),
        (config.partners.len(), "partner"),
        (config.sources.len(), "source"),
        (config.targets.len(), "target"),
        (config.routes.len(), "route"),
    ]
    .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    writeln!(std::io::stdout(), "{} is valid: {}", path.display(), counts.join(", "))?;
    Ok(ExitCode::SUCCESS)
}
