//! The route tester's verdicts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Direction;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RouteTest {
    /// Empty if it would not be routed.
    pub targets: Vec<PlannedTarget>,
    /// Why it would be an error before any route is asked.
    pub error: Option<String>,
    pub group: String,
    /// This and the next three: the message as the routes saw it.
    pub direction: Direction,
    pub from: String,
    pub to: String,
    pub content_type: Option<String>,
    /// What its history would say of the routing.
    pub history: Vec<String>,
    /// Every route, in the order of the file.
    pub routes: Vec<RouteVerdict>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlannedTarget {
    pub name: String,
    /// Null unless it goes to an AS2 partner.
    pub partner: Option<String>,
    /// The targets that must have the message first.
    pub follows: Vec<String>,
    /// Why the delivery would fail at once.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RouteVerdict {
    pub name: String,
    pub matches: bool,
    /// Each condition that the message does not meet.
    pub mismatches: Vec<String>,
}
