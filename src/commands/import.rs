//! `consign import`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

/// Turn another AS2 server's installation into a configuration
#[derive(clap::Subcommand)]
pub enum Args {
    /// Import OpenAS2's partners, keys, ports and folders
    ///
    /// Writes consign.toml and its key files, and lists whatever it could not carry over. It
    /// changes nothing in the installation and overwrites no file.
    Openas2 {
        /// The installation, its config directory, or its config.xml
        #[arg(value_name = "DIR")]
        installation: PathBuf,
        /// Where to write; it can then serve as the data directory
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// The name or AS2 ID of your own side; may be repeated [default: inferred]
        #[arg(long = "station", value_name = "NAME")]
        stations: Vec<String>,
        /// Overrides config.xml's properties [default: openas2.properties beside it]
        #[arg(long, value_name = "FILE", env = "OPENAS2_PROPERTIES_FILE")]
        properties: Option<PathBuf>,
    },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args::Openas2 { installation, out, stations, properties } = args;
    let options = consign_import::Options { installation, properties, stations, out };
    let report = consign_import::import_openas2(&options, &consign_connectors::kinds())?;
    let path = options.out.join(consign_config::FILE_NAME);
    writeln!(
        std::io::stdout(),
        "{report}\nWrote {}. It uses OpenAS2's ports and folders, so stop OpenAS2 before you serve it.",
        path.display()
    )?;
    Ok(ExitCode::SUCCESS)
}
