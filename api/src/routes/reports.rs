//! The report on partners, as JSON and for a spreadsheet.

use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::{Figures, PartnerReport, Time, TimeFigures};
use consign_operations::audit;
use consign_operations::reports::{self, ChartOptions, ReportFilter};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::csv;
use crate::problem::Problem;

const FILE_NAME: &str = "partners.csv";

/// Each partner's volumes, failures, and times to delivery and acknowledgement over a period.
#[utoipa::path(get, path = "/reports/partners", params(ReportFilter, ChartOptions),
    responses((status = 200, description = "The report", body = PartnerReport)))]
pub(crate) async fn get_partner_report(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<PartnerReport>, Problem> {
    let filter = arguments.take()?;
    let chart = arguments.finish()?;
    Ok(Json(reports::get_partner_report(&ops, filter, chart).await?))
}

/// The report on partners as CSV. The row without a partner's name is the report's `other`.
#[utoipa::path(get, path = "/reports/partners.csv", params(ReportFilter),
    responses((status = 200, description = "One row a partner", content_type = "text/csv", body = String)))]
pub(crate) async fn export_partner_report(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let parameters = arguments.rest().clone();
    let filter = arguments.finish()?;
    let report = reports::get_partner_report(&ops, filter, ChartOptions::default()).await?;
    audit::record_export(&ops, &user, FILE_NAME, parameters).await?;
    Ok((csv::headers(FILE_NAME), spreadsheet(&report)))
}

fn spreadsheet(report: &PartnerReport) -> String {
    let headings = cells(report, "", false, &report.total).into_iter().map(|(heading, _)| heading);
    let mut text = format!("{}{}\r\n", csv::BYTE_ORDER_MARK, Vec::from_iter(headings).join(","));
    let partners =
        report.items.iter().map(|it| (it.partner.as_str(), it.is_configured, &it.figures));
    let other = report.other.iter().filter(|it| it.inbound.messages + it.outbound.messages > 0);
    for (partner, is_configured, figures) in partners.chain(other.map(|it| ("", false, it))) {
        let row = cells(report, partner, is_configured, figures);
        text += &csv::row(row.iter().map(|(_, value)| value.as_str()));
    }
    text
}

/// Each column's heading and value.
fn cells(
    report: &PartnerReport,
    partner: &str,
    is_configured: bool,
    figures: &Figures,
) -> Vec<(String, String)> {
    let Figures { inbound, outbound, relayed, acknowledgements: acks } = figures;
    let edge = |time: Option<Time>| time.map(|it| it.0.to_string()).unwrap_or_default();
    let mut cells = vec![
        ("partner".into(), partner.into()),
        ("is_configured".into(), is_configured.to_string()),
        ("since".into(), edge(report.since)),
        ("until".into(), edge(report.until)),
        ("reaches_past_retention".into(), report.reaches_past_retention.to_string()),
    ];
    let mut add = |group: &str, counts: &[(&str, u64)], times: &Option<TimeFigures>| {
        let counts = counts.iter().map(|(name, it)| (format!("{group}_{name}"), it.to_string()));
        cells.extend(counts);
        let seconds = times.as_ref().map(|it| [it.mean, it.median, it.p95, it.max]);
        for (index, name) in ["mean", "median", "p95", "max"].into_iter().enumerate() {
            let value = seconds.map(|all| all[index].to_string()).unwrap_or_default();
            cells.push((format!("{group}_{name}_seconds"), value));
        }
    };
    for (group, traffic) in [("inbound", inbound), ("outbound", outbound), ("relayed", relayed)] {
        let counts = [
            ("messages", traffic.messages),
            ("bytes", traffic.bytes),
            ("delivered", traffic.delivered),
            ("failures", traffic.failures),
            ("errors", traffic.errors),
            ("refused", traffic.refused),
            ("not_routed", traffic.not_routed),
            ("under_way", traffic.under_way),
            ("needing_attention", traffic.needing_attention),
        ];
        add(group, &counts, &traffic.time_to_delivery);
    }
    let counts = [
        ("pending", acks.pending),
        ("overdue", acks.overdue),
        ("accepted", acks.accepted),
        ("rejected", acks.rejected),
    ];
    add("ack", &counts, &acks.time_to_acknowledgement);
    cells
}
