//! Pausing and resuming the deliveries to one partner.

use std::sync::Arc;

use consign_answers::{List, PartnerPause, Pause, Principal, Time};
use consign_hub::ActiveConfig;
use consign_model as model;

use crate::Operations;
use crate::error::Error;

pub(crate) fn show_pause(pause: &consign_hub::Pause) -> Pause {
    Pause { since: Time(pause.since()), until: pause.until().map(Time), user: pause.user.clone() }
}

fn describe_end(pause: &consign_hub::Pause) -> String {
    pause.until().map_or("until it is resumed".into(), |until| format!("until {until}"))
}

/// Such as "paused by admin until it is resumed".
pub(crate) fn describe_pause(pause: &consign_hub::Pause) -> String {
    format!("paused by {} {}", pause.user, describe_end(pause))
}

fn show(rules: &ActiveConfig, partner: &str, pause: Option<&consign_hub::Pause>) -> PartnerPause {
    PartnerPause {
        partner: partner.into(),
        is_configured: rules.config.partners.contains_key(partner),
        pause: pause.map(show_pause),
    }
}

/// The partners that are paused, by name.
pub fn list_pauses(ops: &Operations) -> List<PartnerPause> {
    let rules = ops.hub.rules();
    let pauses = rules.paused_partners().iter().filter(|(name, _)| ops.scope.has_partner(name));
    pauses.map(|(name, pause)| show(&rules, name, Some(pause))).collect()
}

/// A pause that is in force gets the new end.
pub async fn pause_partner(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    until: Option<Time>,
) -> Result<PartnerPause, Error> {
    ops.scope.find_partner(&ops.hub.config(), &name)?;
    let until = until.map(|until| until.0);
    let now = model::Time::now();
    if until.is_some_and(|until| until <= now) {
        let message = format_args!(
            "has passed, since it is now {now}; give a later time, or leave it out to pause until \
             the partner is resumed"
        );
        return Err(Error::in_field("until", message));
    }
    ops.blocking(move |ops| {
        let pause = ops.hub.pause_partner(&name, until, &user.name)?;
        ops.audit.record(&user.name, "partner_paused", &name, vec![describe_end(&pause)]);
        Ok(show(&ops.hub.rules(), &name, Some(&pause)))
    })
    .await
}

/// It does nothing to a partner that is not paused.
pub async fn resume_partner(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
) -> Result<PartnerPause, Error> {
    let rules = ops.hub.rules();
    if !(rules.paused_partners().contains_key(&name) && ops.scope.has_partner(&name)) {
        ops.scope.find_partner(&rules.config, &name)?;
    }
    ops.blocking(move |ops| {
        if ops.hub.resume_partner(&name)? {
            ops.audit.record(&user.name, "partner_resumed", &name, Vec::new());
        }
        Ok(show(&rules, &name, None))
    })
    .await
}
