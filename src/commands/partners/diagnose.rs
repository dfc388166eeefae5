//! `consign partners diagnose`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use consign_answers::{Diagnosis, ServerCertificate, StoredFile};
use serde::Serialize;

use crate::client::output::{Output, align, cell, printable};
use crate::client::{Answer, Client};

const FINGERPRINT_DIGITS: usize = 64;

/// Check name, connection, TLS, login and both sides' certificates, without sending a document
///
/// The hub does the connecting, as it does for a delivery. The exit status is 1 if a check fails.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign partners diagnose acme
  consign partners diagnose acme --save-certificate acme-tls.crt
  consign partners diagnose acme --pin 3F:A9:1C:...:07")]
pub struct Args {
    partner: String,
    /// The station whose keys to check [default: all]
    #[arg(long, value_name = "STATION")]
    from: Option<String>,
    /// Write the server's TLS certificate to this file
    #[arg(long, value_name = "FILE")]
    save_certificate: Option<PathBuf>,
    /// Trust the server's TLS certificate from now on, if it has this SHA-256 fingerprint
    #[arg(long, value_name = "FINGERPRINT", value_parser = fingerprint)]
    pin: Option<String>,
}

/// Takes either letter case, with or without colons, and gives the form that the hub shows.
fn fingerprint(text: &str) -> Result<String, String> {
    let digits: Vec<_> =
        text.to_uppercase().chars().filter(|it| !matches!(it, ':' | ' ')).collect();
    if digits.len() != FINGERPRINT_DIGITS || !digits.iter().all(char::is_ascii_hexdigit) {
        return Err(format!("give all {FINGERPRINT_DIGITS} digits of the SHA-256 fingerprint"));
    }
    Ok(digits.chunks(2).map(String::from_iter).collect::<Vec<_>>().join(":"))
}

pub fn run(args: &Args, client: &Client, output: Output) -> anyhow::Result<ExitCode> {
    let diagnose = || -> anyhow::Result<Answer<Diagnosis>> {
        client
            .post(&["partners", &args.partner, "diagnose"])
            .query("from", args.from.as_ref())
            .json()
    };
    let mut diagnosis = diagnose()?;
    let mut outcome = Ok(());
    if let Some(fingerprint) = &args.pin {
        outcome = pin(client, &diagnosis, fingerprint);
        if outcome.is_ok() && !diagnosis.is_pinned {
            diagnosis = diagnose()?;
        }
    }
    if let Some(path) = &args.save_certificate {
        outcome = outcome.and_then(|()| save(&diagnosis, path));
    }
    // The checks tell why there was nothing to pin or save, so they are shown before that error.
    output.show(&diagnosis.json, || report(&diagnosis))?;
    outcome?;
    Ok(if diagnosis.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn own_certificate(diagnosis: &Diagnosis) -> anyhow::Result<&ServerCertificate> {
    let own = diagnosis.server_certificates.first();
    own.context("the server has shown no TLS certificate, so there is none to pin or save")
}

fn pin(client: &Client, diagnosis: &Diagnosis, fingerprint: &str) -> anyhow::Result<()> {
    let own = own_certificate(diagnosis)?;
    ensure!(
        own.facts.fingerprint == fingerprint,
        "the server shows a certificate with another fingerprint, so nothing is pinned; ask the \
         partner which is theirs"
    );
    if diagnosis.is_pinned {
        return Ok(());
    }
    let call = client.post(&["partners", &diagnosis.partner, "pin"]);
    let call = call.query("fingerprint", Some(fingerprint));
    let call = call.header("Content-Type", Some("application/octet-stream"));
    let stored = call.upload::<StoredFile>(&mut own.pem.as_bytes(), Some(own.pem.len() as u64))?;
    eprintln!("The certificate is pinned: {} is now in `tls.ca`.", printable(&stored.path));
    Ok(())
}

fn save(diagnosis: &Diagnosis, path: &Path) -> anyhow::Result<()> {
    let pem = &own_certificate(diagnosis)?.pem;
    // The file may be the partner's AS2 certificate, or one that is pinned.
    ensure!(
        !path.exists() || fs::read(path).is_ok_and(|there| there == pem.as_bytes()),
        "{} exists and holds something else; remove it, or name another file",
        path.display()
    );
    fs::write(path, pem).with_context(|| format!("cannot write {}", path.display()))
}

fn words(value: &impl Serialize) -> String {
    cell(value).replace('_', " ").replace("tls", "TLS").replace("http", "HTTP")
}

fn report(diagnosis: &Diagnosis) -> String {
    let partner = printable(&diagnosis.partner);
    let server = diagnosis.server.as_ref().map(|it| format!(" at {}", printable(it)));
    let node = diagnosis.node.as_ref().map(|it| format!(", from node {}", printable(it)));
    let mut text =
        format!("Partner {partner}{}{}\n\n", server.unwrap_or_default(), node.unwrap_or_default());
    let rows = diagnosis.checks.iter();
    text += &align(rows.map(|it| vec![words(&it.step), words(&it.result), cell(&it.detail)]));
    for (position, ServerCertificate { facts, .. }) in
        diagnosis.server_certificates.iter().enumerate()
    {
        text += if position == 0 { "\nThe server's certificate:\n" } else { "\nSent along:\n" };
        text += &align([
            vec!["  subject".into(), cell(&facts.subject)],
            vec!["  issuer".into(), cell(&facts.issuer)],
            vec![
                "  valid".into(),
                format!("{} to {}", cell(&facts.not_before), cell(&facts.not_after)),
            ],
            vec!["  SHA-256".into(), cell(&facts.fingerprint)],
        ]);
    }
    if let Some(own) = diagnosis.server_certificates.first()
        && diagnosis.pin_may_help
    {
        text += &format!(
            "\nTo trust this very certificate, have the partner confirm its fingerprint, then run:\n  \
             consign partners diagnose {partner} --pin {}\n",
            printable(&own.facts.fingerprint)
        );
    }
    text
}
