//! Each partner's figures over a period.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

/// Counts each message that was created in the period, by its present state.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerReport {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Retention may have removed finished messages from before this time.
    pub retained_since: Time,
    /// The period starts before `retained_since`, so the figures may be too low.
    pub reaches_past_retention: bool,
    /// By name.
    pub items: Vec<PartnerFigures>,
    /// The messages of no partner: from strangers, or between stations. Null if `partner` is given.
    pub other: Option<Figures>,
    /// Of `items` and `other`.
    pub total: Figures,
    pub step: ReportStep,
    /// The messages of `total` over time, oldest first. None lies in the future.
    pub points: Vec<ReportPoint>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PartnerFigures {
    pub partner: String,
    /// False for a partner that has been removed or renamed.
    pub is_configured: bool,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Figures {
    /// Inbound messages from the partner.
    pub inbound: TrafficFigures,
    /// Outbound messages to the partner.
    pub outbound: TrafficFigures,
    /// Messages for another party that an AS2 sender passes on to the partner, by the state of
    /// that delivery. Each is also in some row's `inbound` or `outbound`.
    pub relayed: TrafficFigures,
    /// Those that the partner owes for what it was sent.
    pub acknowledgements: AckFigures,
}

/// `delivered`, `failures` and `under_way` add up to `messages`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct TrafficFigures {
    pub messages: u64,
    /// The sum of the messages' `size`.
    pub bytes: u64,
    pub delivered: u64,
    /// The sum of `errors`, `refused` and `not_routed`.
    pub failures: u64,
    /// Also those that a person has moved, discarded or replaced.
    pub errors: u64,
    pub refused: u64,
    pub not_routed: u64,
    /// Received, in progress, retrying, awaiting a receipt or stalled.
    pub under_way: u64,
    /// Those that wait for a person.
    pub needing_attention: u64,
    /// From a message's arrival until all its targets first had it. Null if none is delivered.
    pub time_to_delivery: Option<TimeFigures>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct AckFigures {
    pub pending: u64,
    pub overdue: u64,
    pub accepted: u64,
    pub rejected: u64,
    /// From the start of the wait to the answer, whether it accepts or rejects. Null without any.
    pub time_to_acknowledgement: Option<TimeFigures>,
}

/// In seconds. `mean` and `max` are exact to the millisecond. `median` and `p95` are exact up to
/// 0.255, and less than 1% too high above that.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TimeFigures {
    pub mean: f64,
    pub median: f64,
    pub p95: f64,
    pub max: f64,
}

/// What one point covers, in the time zone that was asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportStep {
    Hour,
    Day,
    Month,
}

/// The messages of the period that were created in one step.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ReportPoint {
    /// The start of the step. The first may lie before the period's.
    pub at: Time,
    pub inbound: u64,
    pub outbound: u64,
    pub relayed: u64,
    /// Among the inbound and the outbound ones.
    pub failures: u64,
}
