//! The `mailbox` target. It makes no attempts: applications claim its deliveries from the hub.

use std::rc::Rc;
use std::time::Duration;

use consign_config::{DeliveredStage, Setting, Stage, TargetSettings, formats};
use consign_connector::{Attempt, AttemptError, AttemptReport, Shard, TargetConnector};
use consign_hub::check_lease;
use consign_model::{Fault, SmolStr};
use schemars::JsonSchema;
use serde::Deserialize;

/// Keeps each message until an application claims and acknowledges it.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Mailbox {
    /// How long an application may hold a delivery, unless its claim asks for another time.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "5m", "x-group" = "Mailbox"))]
    pub lease: Duration,
    #[serde(with = "DeliveredStage")]
    pub stage: Stage,
}

impl TargetSettings for Mailbox {
    fn complete(&mut self, table: &Setting) {
        if let Err(cause) = check_lease(self.lease) {
            table.at("lease").error(cause);
        }
        if let Some(node) = table.child("node") {
            node.error("does not apply to a mailbox, which every node serves; remove it");
        }
    }

    fn is_remote(&self) -> bool {
        false
    }

    fn mailbox_lease(&self) -> Option<Duration> {
        Some(self.lease)
    }

    fn stage(&self) -> Stage {
        self.stage
    }
}

pub struct MailboxTarget;

impl TargetConnector for MailboxTarget {
    const TYPE: &'static str = "mailbox";
    type Settings = Mailbox;

    fn open(_: &Rc<Shard>, _: &SmolStr, _: &Mailbox) -> Self {
        MailboxTarget
    }

    /// Only an attempt that was about to start when its target's `type` changed comes here.
    async fn attempt(&self, _: &Attempt) -> Result<AttemptReport, AttemptError> {
        let text = "the target has become a mailbox, from which an application must claim it";
        Err(AttemptError::temporary(Fault::new("target_gone", text)).own_fault(true))
    }
}
