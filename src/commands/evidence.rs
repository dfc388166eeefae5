//! `consign evidence`.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

use crate::client::output::print;

/// Work with evidence bundles
#[derive(clap::Subcommand)]
pub enum Args {
    /// Check a bundle's signatures, MIC and documents, offline
    ///
    /// Exits with 0 if the bundle is intact, and says for each AS2 exchange whether its receipt
    /// proves a delivery. It needs no hub and no private key.
    Verify {
        /// The zip from the console or from GET /api/v1/messages/{id}/evidence
        file: PathBuf,
    },
}

pub fn run(Args::Verify { file }: Args) -> anyhow::Result<ExitCode> {
    let input = File::open(&file).with_context(|| format!("cannot open {}", file.display()))?;
    let report = consign_evidence::verify(BufReader::new(input))
        .with_context(|| format!("{} is not a whole evidence bundle", file.display()))?;
    if report.faults.is_empty() {
        print(&format!("{}\nThe bundle is intact.", report.text))?;
        return Ok(ExitCode::SUCCESS);
    }
    for fault in &report.faults {
        eprintln!("error: {fault}");
    }
    eprintln!("The bundle does not verify. Get a fresh copy from the hub that wrote it.");
    Ok(ExitCode::FAILURE)
}
