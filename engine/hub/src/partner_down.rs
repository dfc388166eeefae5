//! The alert for a queue whose other side is down.
//!
//! Gates are not stored, so after a restart they know of no outage. The alert therefore closes only
//! on evidence: an answer, an empty queue, or the removal of its target or partner. A pause closes
//! it too, since a person has then seen to the partner.

use std::collections::BTreeMap;
use std::time::Duration;

use consign_config::Config;
use consign_core::{QueueReport, WaitReason};
use consign_model::{QueueKey, Time};

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{AlertCause, ConfigEntry, SystemAlert, SystemAlertKind};

const KIND: SystemAlertKind = SystemAlertKind::PartnerDown;

/// Whether a queue leads to a configured partner or HTTP server. A folder is ours, and its writer
/// raises `target_failed` instead.
pub fn has_other_side(queue: &QueueKey, config: &Config) -> bool {
    let has_partner = queue.partner().is_none_or(|name| config.partners.contains_key(name));
    let is_remote =
        |name| config.targets.get(name).is_some_and(|target| target.settings.is_remote());
    has_partner && queue.target().is_none_or(is_remote)
}

impl Hub {
    /// Each queue that has had a delivery since the start, by name.
    pub async fn queues(&self) -> Result<Vec<QueueReport>, HubError> {
        let mut reports = self.queue_reports().await?;
        reports.sort_by(|a, b| a.queue.cmp(&b.queue));
        self.recall_outages(&mut reports);
        for report in reports.iter_mut().filter(|it| it.wait_reason == Some(WaitReason::Paused)) {
            report.down_since = None;
        }
        Ok(reports)
    }

    /// By subject.
    fn open_outages(&self) -> BTreeMap<String, SystemAlert> {
        let list = self.0.alerts.lock();
        list.open(KIND).map(|alert| (alert.subject.clone(), alert.clone())).collect()
    }

    /// Shows an outage from before the restart in the queues that have had no answer since.
    fn recall_outages(&self, reports: &mut [QueueReport]) {
        let open = self.open_outages();
        if open.is_empty() {
            return;
        }
        for report in reports.iter_mut().filter(|it| !it.has_answered && it.depth + it.failed > 0) {
            if let Some(alert) = open.get(&report.queue.to_string()) {
                let raised_at = Time(alert.raised_at);
                report.down_since = Some(report.down_since.unwrap_or(raised_at).min(raised_at));
            }
        }
    }

    pub(crate) fn partner_down_causes(&self, reports: &[QueueReport]) -> Vec<AlertCause> {
        let (config, open) = (self.config(), self.open_outages());
        let troubles = self.all_troubles();
        let cause = |report: &QueueReport| {
            let since = report.down_since.filter(|_| has_other_side(&report.queue, &config))?;
            let subject = report.queue.to_string();
            let earlier = open.get(&subject);
            // A failed delivery that blocks nothing has its own alert, and only keeps this one open.
            if report.depth == 0 && !report.is_sequential && earlier.is_none() {
                return None;
            }
            let error = troubles.of_queue(&subject);
            let text = match (error, earlier) {
                (None, Some(earlier)) => earlier.text.clone(),
                (error, _) => describe(report, since, &error.unwrap_or_default()),
            };
            let entry = match report.queue.partner() {
                Some(partner) => ConfigEntry::Partner(partner.clone()),
                None => ConfigEntry::Target(report.queue.recipient().clone()),
            };
            let target = report.queue.target().map(ToString::to_string);
            Some(AlertCause { kind: KIND, subject, entry: Some(entry), target, text })
        };
        reports.iter().filter_map(cause).collect()
    }
}

fn describe(report: &QueueReport, since: Time, error: &str) -> String {
    let QueueReport { queue, depth, failed, oldest, .. } = report;
    let mut text = format!("{queue} is down since {since}");
    if let Some(oldest) = oldest {
        let age = Duration::from_secs(Time::now().since(*oldest).as_secs());
        text += &format!("; {depth} waiting, the oldest for {}", humantime::format_duration(age));
    }
    if *failed > 0 {
        text += &format!("; {failed} failed, to be redelivered once it is back");
    }
    format!("{text}: {error}")
}
