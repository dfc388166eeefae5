//! `consign services test`.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use consign_answers::{ConnectionTestReport, Offer};

use crate::client::output::{Output, align, cell, printable};
use crate::client::{Answer, Client};

#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign services test bank
  consign services test bank --accept SHA256:uNiVztksCsDhcc0u9e8BujQXVUpKZIDTMczCvj3tD2s")]
pub struct Args {
    name: String,
    /// Trust the server's host key from now on, if it has this fingerprint
    #[arg(long, value_name = "FINGERPRINT")]
    accept: Option<String>,
}

pub fn run(
    args: &Args,
    role: Option<&str>,
    client: &Client,
    output: Output,
) -> anyhow::Result<ExitCode> {
    let test = || -> anyhow::Result<Answer<ConnectionTestReport>> {
        client.post(&["services", &args.name, "test"]).query("role", role).json()
    };
    let mut report = test()?;
    let mut outcome = Ok(());
    // If all is well, there is nothing to accept, as when the command is run a second time.
    if let Some(fingerprint) = args.accept.as_ref().filter(|_| report.has_failed) {
        outcome = accept(client, &report, fingerprint.trim());
        if outcome.is_ok() {
            report = test()?;
        }
    }
    // The checks tell why there was nothing to accept, so they are shown before that error.
    output.show(&report.json, || describe(&report, role))?;
    outcome?;
    Ok(if report.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn accept(client: &Client, report: &ConnectionTestReport, fingerprint: &str) -> anyhow::Result<()> {
    let offer = report.offer.as_ref();
    let offer =
        offer.context("the server has shown no unknown host key, so nothing is accepted")?;
    ensure!(
        offer.value == fingerprint,
        "the server shows a key with another fingerprint, so nothing is accepted; ask its owner \
         which is theirs"
    );
    let body = serde_json::to_vec(offer)?;
    let call = client.post(&["services", &report.name, "accept"]).query("role", Some(&report.role));
    let call = call.header("Content-Type", Some("application/json"));
    call.upload::<Offer>(&mut body.as_slice(), Some(body.len() as u64))?;
    eprintln!("It is accepted, and saved as `{}`.", printable(&offer.setting));
    Ok(())
}

fn describe(report: &ConnectionTestReport, role: Option<&str>) -> String {
    let name = printable(&report.name);
    let node = report.node.as_ref().map(|it| format!(", from node {}", printable(it)));
    let mut text =
        format!("Connection of {} {name}{}\n\n", printable(&report.role), node.unwrap_or_default());
    let rows = report.checks.iter();
    text += &align(
        rows.map(|it| vec![cell(&it.step).replace('_', " "), cell(&it.result), cell(&it.detail)]),
    );
    if let Some(offer) = &report.offer {
        text += &format!(
            "\nTo trust this key, have the server's owner confirm its fingerprint, then run:\n  \
             consign services test {name}{} --accept {}\n",
            role.map(|role| format!(" --role {role}")).unwrap_or_default(),
            printable(&offer.value)
        );
    }
    text
}
