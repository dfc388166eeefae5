//! Turns what the routes call for into deliveries: one for each target, and one for each station
//! and partner.

use consign_model::{Event, Facts, Fault, SmolStr};

use super::{Draft, Rejection, conflict};
use crate::{Plan, PlannedTarget};

/// Whether the routes are applied at intake, or again by a person.
#[derive(Clone, Copy)]
pub(super) enum Routing {
    First,
    Again,
}

/// The longest chain of targets that must have the message before this one.
fn depth(plan: &Plan, target: &PlannedTarget) -> usize {
    let mut followed: Vec<&SmolStr> = target.follows.iter().collect();
    let mut depth = 0;
    while !followed.is_empty() && depth < plan.targets.len() {
        depth += 1;
        let earlier = followed.iter().filter_map(|name| plan.target(name));
        followed = earlier.flat_map(|target| &target.follows).collect();
        followed.sort_unstable();
        followed.dedup();
    }
    depth
}

impl Draft<'_> {
    /// Adds the deliveries that the routes call for and the message lacks. Says whether any were.
    pub(super) fn dispatch(&mut self, facts: &Facts, routing: Routing) -> bool {
        self.follow_plan(self.rules.route(facts, &self.state.group), facts, routing)
    }

    pub(super) fn dispatch_test(&mut self, facts: &Facts, target: &str) -> bool {
        let mut plan = self.rules.route(facts, &self.state.group);
        plan.targets.retain(|planned| planned.name == target);
        let is_routed = self.follow_plan(plan, facts, Routing::First);
        for index in self.indexes() {
            self.delivery(index).is_test = true;
            // A test often follows a repair, and must not wait for the next probe.
            self.queues_to_try.push(self.queue(index));
        }
        is_routed
    }

    pub(super) fn follow_plan(&mut self, plan: Plan, facts: &Facts, routing: Routing) -> bool {
        let is_first = self.state.target_deliveries().next().is_none();
        let mut missing: Vec<_> =
            plan.targets.iter().filter(|target| self.delivery_to(&target.name).is_none()).collect();
        // Of two senders to one partner the first is kept. It must be the one that waits for least,
        // since those that followed the other will follow it.
        missing.sort_by_cached_key(|target| depth(&plan, target));

        let mut added = Vec::new();
        let mut passed_over = Vec::new();
        let mut withheld = Vec::new();
        for target in missing {
            let queue = self.rules.queue_for(&target.name, facts);
            if let Some(risk) = self.original_went_to(&queue, facts) {
                withheld
                    .push(Event::TargetSkipped { target: target.name.clone(), why: risk.into() });
                continue;
            }
            let kept = self.deliveries_to_same_partner(&queue, facts).next();
            match kept.map(|(index, _)| index) {
                Some(kept) => passed_over.push((&target.name, kept)),
                None => added.push((self.add_delivery(queue), target)),
            }
        }
        if added.is_empty() {
            return false;
        }
        for &(index, target) in &added {
            let stand_in = |name| passed_over.iter().find(|it| it.0 == name).map(|it| it.1);
            let follows = target.follows.iter();
            let follows = follows.filter_map(|name| self.delivery_to(name).or(stand_in(name)));
            self.delivery(index).follows = follows.collect();
        }
        // The group orders the deliveries, so it is fixed once there are any.
        if is_first {
            self.state.group = plan.group.clone();
        }
        self.state.dismissed = false;
        let names: Vec<_> = added.iter().map(|(_, target)| target.name.as_str()).collect();
        let targets = names.join(", ").into();
        let routes = plan.routes.join(", ").into();
        self.record(match routing {
            Routing::First => Event::Routed { targets, routes },
            Routing::Again => Event::Redispatched { targets, routes },
        });
        withheld.into_iter().for_each(|event| self.record(event));
        for (name, kept) in passed_over {
            let kept = self.queue(kept);
            let why = format!(
                "{} gets the message through {}, and must not get a second copy",
                kept.recipient(),
                kept.target().unwrap_or(name)
            );
            self.record(Event::SenderSkipped { target: name.clone(), why: why.into() });
        }
        for (index, target) in added {
            self.fail_if_misaddressed(index, target);
        }
        true
    }

    pub(super) fn fail_if_misaddressed(&mut self, index: u16, planned: &PlannedTarget) {
        if let Some(objection) = &planned.objection {
            self.delivery(index).is_misaddressed = true;
            self.fail(index, Fault::new("mixed_edi_parties", objection));
        }
    }

    /// For a document that holds EDI of several parties: only the routes can allow a target all of it.
    pub(super) fn check_routes_allow(&self, target: &str, facts: &Facts) -> Result<(), Rejection> {
        let plan = self.rules.route(facts, &self.state.group);
        match plan.target(target).map(|planned| &planned.objection) {
            Some(None) => Ok(()),
            Some(Some(objection)) => conflict(objection),
            None => conflict(format!(
                "the document holds EDI of several parties, and no route sends all of it to \
                 {target}; submit each interchange as a message of its own, and discard this one"
            )),
        }
    }

    pub(super) fn delivery_to(&self, target: &str) -> Option<u16> {
        let mut deliveries = self.state.target_deliveries();
        deliveries.find(|(_, delivery)| delivery.queue.is_of(target)).map(|(index, _)| index)
    }
}
