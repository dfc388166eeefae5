//! `consign reports`.

use std::io;
use std::process::ExitCode;

use bytesize::ByteSize;
use consign_answers::{Figures, PartnerReport, TimeFigures, TrafficFigures};
use jiff::Timestamp;

use crate::client::output::{Column, Output, align, printable};
use crate::client::{Connection, time};

const TRAFFIC: &[Column<TrafficFigures>] = &[
    ("MESSAGES", |it| it.messages.to_string()),
    ("SIZE", |it| ByteSize(it.bytes).to_string()),
    ("DELIVERED", |it| it.delivered.to_string()),
    ("FAILURES", |it| it.failures.to_string()),
    ("UNDER WAY", |it| it.under_way.to_string()),
    ("MEDIAN", |it| duration(&it.time_to_delivery, |times| times.median)),
    ("P95", |it| duration(&it.time_to_delivery, |times| times.p95)),
];
const ACKNOWLEDGEMENTS: &[Column<Figures>] = &[
    ("ACKS PENDING", |it| it.acknowledgements.pending.to_string()),
    ("OVERDUE", |it| it.acknowledgements.overdue.to_string()),
    ("ACCEPTED", |it| it.acknowledgements.accepted.to_string()),
    ("REJECTED", |it| it.acknowledgements.rejected.to_string()),
    ("MEDIAN", |it| duration(&it.acknowledgements.time_to_acknowledgement, |times| times.median)),
    ("P95", |it| duration(&it.acknowledgements.time_to_acknowledgement, |times| times.p95)),
];

/// Add up the messages of a period
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    Partners(Partners),
}

/// Show each partner's volumes, failures, and times to delivery and acknowledgement
///
/// The tables have the main figures. --csv and --json have all of them.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  consign reports partners --since 7d
  consign reports partners --since 2026-01-01 --until 2026-02-01 --csv > january.csv
  consign reports partners --since 30d --partner tag:retail")]
struct Partners {
    /// Messages created at or after this: 30d (ago), 2026-01-31 (UTC), or an RFC 3339 time
    /// [default: all that are stored]
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    since: Option<Timestamp>,
    /// Messages created before this
    #[arg(long, value_name = "TIME", value_parser = time::past)]
    until: Option<Timestamp>,
    /// Only this partner, or with tag:NAME those that have this tag
    #[arg(long, value_name = "NAME")]
    partner: Option<String>,
    /// Print CSV, for a spreadsheet
    #[arg(long)]
    csv: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Command::Partners(wanted) = args.command;
    anyhow::ensure!(!(wanted.csv && args.output.json), "give either --csv or --json");
    let client = args.connection.client()?;
    let call = client
        .get(&["reports", if wanted.csv { "partners.csv" } else { "partners" }])
        .query("since", wanted.since)
        .query("until", wanted.until)
        .query("partner", wanted.partner);
    if wanted.csv {
        io::copy(&mut call.open()?.into_body().into_reader(), &mut io::stdout())?;
        return Ok(ExitCode::SUCCESS);
    }
    let report = call.json::<PartnerReport>()?;
    args.output.show(&report.json, || tables(&report))?;
    if report.reaches_past_retention && !args.output.json {
        let since = report.retained_since.0;
        eprintln!("Retention may have removed messages from before {since}, which are not counted");
    }
    Ok(ExitCode::SUCCESS)
}

fn duration(times: &Option<TimeFigures>, seconds: fn(&TimeFigures) -> f64) -> String {
    match times.as_ref().map(seconds) {
        None => "-".into(),
        Some(seconds @ ..1.0) => format!("{:.0} ms", seconds * 1000.0),
        Some(seconds @ ..120.0) => format!("{seconds:.1} s"),
        Some(seconds @ ..7200.0) => format!("{:.1} min", seconds / 60.0),
        Some(seconds) => format!("{:.1} h", seconds / 3600.0),
    }
}

fn headings<T>(first: &[&str], columns: &[Column<T>]) -> Vec<String> {
    first.iter().chain(columns.iter().map(|(heading, _)| heading)).map(|&it| it.into()).collect()
}

fn line<T>(first: &[&str], columns: &[Column<T>], item: &T) -> Vec<String> {
    let cells = columns.iter().map(|(_, cell_of)| cell_of(item));
    first.iter().map(|text| printable(text)).chain(cells).collect()
}

/// A line for each flow that has messages, and then one for each partner that owes acknowledgements.
fn tables(report: &PartnerReport) -> String {
    let mut traffic = vec![headings(&["PARTNER", "FLOW"], TRAFFIC)];
    let mut acknowledgements = vec![headings(&["PARTNER"], ACKNOWLEDGEMENTS)];
    let partners = report.items.iter().map(|it| match it.is_configured {
        true => (it.partner.clone(), &it.figures),
        false => (format!("{} (removed)", it.partner), &it.figures),
    });
    let other = report.other.iter().filter(|it| it.inbound.messages + it.outbound.messages > 0);
    let other = other.map(|figures| ("(no partner)".to_owned(), figures));
    for (name, figures) in partners.chain(other).chain([("(total)".to_owned(), &report.total)]) {
        let Figures { inbound, outbound, relayed, acknowledgements: acks } = figures;
        let mut flows = vec![("inbound", inbound), ("outbound", outbound), ("relayed", relayed)];
        flows.retain(|(_, it)| it.messages > 0);
        if flows.is_empty() {
            flows.push(("-", inbound));
        }
        traffic.extend(flows.into_iter().map(|(flow, it)| line(&[&name, flow], TRAFFIC, it)));
        if acks.pending + acks.overdue + acks.accepted + acks.rejected > 0 {
            acknowledgements.push(line(&[&name], ACKNOWLEDGEMENTS, figures));
        }
    }
    let tables = [traffic, acknowledgements].into_iter().filter(|lines| lines.len() > 1);
    Vec::from_iter(tables.map(align)).join("\n")
}
