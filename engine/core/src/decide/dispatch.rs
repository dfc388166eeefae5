//! Turns what the routes call for into deliveries: one for each target, and one for each station
//! and partner.

use consign_log::{Delivery, Facts, FaultKind, SmolStr};

use super::{Draft, Rejection, conflict};
use crate::{Plan, PlannedTarget};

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
    pub(super) fn dispatch(&mut self, facts: &Facts, verb: &str) -> bool {
        self.follow_plan(self.rules.route(facts, &self.state.group), facts, verb)
    }

    pub(super) fn dispatch_test(&mut self, facts: &Facts, target: &str) -> bool {
        let mut plan = self.rules.route(facts, &self.state.group);
        plan.targets.retain(|planned| planned.name == target);
        let is_routed = self.follow_plan(plan, facts, "routed");
        for index in self.indexes() {
            self.delivery(index).is_test = true;
            // A test often follows a repair, and must not wait for the next probe.
            self.urged.push(self.queue(index));
        }
        is_routed
    }

    pub(super) fn follow_plan(&mut self, plan: Plan, facts: &Facts, verb: &str) -> bool {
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
            let partner = self.rules.partner(&target.name, facts);
            if let Some(doubt) = self.original_went_to(&target.name, &partner, facts) {
                withheld.push(format!("{} is passed over: {doubt}", target.name));
                continue;
            }
            let kept = self.same_recipient(&target.name, &partner, facts).next();
            match kept.map(|(index, _)| index) {
                Some(kept) => passed_over.push((&target.name, kept)),
                None => added.push((self.add_delivery(target.name.clone(), partner), target)),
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
        self.say(format!("{verb} to {} by route {}", names.join(", "), plan.routes.join(", ")));
        withheld.into_iter().for_each(|line| self.say(line));
        for (name, kept) in passed_over {
            let Delivery { target, partner, .. } = &self.state.deliveries[usize::from(kept)];
            self.say(format!(
                "sender {name} is passed over: {partner} gets the message through {target}, and \
                 must not get a second copy"
            ));
        }
        for (index, target) in added {
            self.fail_if_misaddressed(index, target);
        }
        true
    }

    pub(super) fn fail_if_misaddressed(&mut self, index: u16, planned: &PlannedTarget) {
        if let Some(objection) = &planned.objection {
            self.delivery(index).is_misaddressed = true;
            self.fail(index, FaultKind::Operation, objection);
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

    /// The deliveries by which `partner` gets the message from the station that `target` sends as.
    pub(super) fn same_recipient(
        &self,
        target: &str,
        partner: &str,
        facts: &Facts,
    ) -> impl Iterator<Item = (u16, &Delivery)> {
        self.state.target_deliveries().filter(move |(_, other)| {
            !partner.is_empty()
                && other.partner == partner
                && self.is_same_station(&other.target, target, facts)
        })
    }

    /// An `earlier` target that has left the configuration counts as one of the same station.
    pub(super) fn is_same_station(&self, earlier: &str, target: &str, facts: &Facts) -> bool {
        let station = self.rules.station(earlier, facts);
        station.is_none() || station == self.rules.station(target, facts)
    }

    fn delivery_to(&self, target: &str) -> Option<u16> {
        let mut deliveries = self.state.target_deliveries();
        deliveries.find(|(_, delivery)| delivery.target == target).map(|(index, _)| index)
    }
}
