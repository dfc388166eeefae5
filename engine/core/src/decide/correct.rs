//! A corrected copy takes a message's place. Both change in one commit, so there is only ever one.

use super::dispatch::Routing;
use consign_model::{Delivery, Event, Facts, Resolution, State, Verdict};

use super::{Draft, Rejection, Submission, conflict};

impl<'a> Draft<'a> {
    /// Ends the unfinished deliveries and gives their places to the copy, whose change becomes the
    /// companion. Where there are none, the copy is routed like a new message, and
    /// may go to a partner that has rejected the original.
    pub fn replace(&mut self, submission: &Submission, confirm: bool) -> Result<(), Rejection> {
        if let Some(earlier) = self.state.replaced_by() {
            return conflict(format!("it is already replaced by message {earlier}"));
        }
        let open = self.state.target_deliveries().filter(|(_, delivery)| !delivery.is_finished());
        let open: Vec<u16> = open.map(|(index, _)| index).collect();
        let is_refused = self.state.verdict == Verdict::Refused;
        let has_own_error = self.state.alerts.iter().any(|alert| alert.delivery.is_none());
        let rejected = if open.is_empty() { self.rejected_deliveries() } else { Vec::new() };
        if open.is_empty() && !has_own_error && !is_refused && rejected.is_empty() {
            return conflict("it has no unfinished delivery and no error to correct");
        }
        if let Some(&index) = rejected.first().filter(|_| !confirm) {
            return Err(Rejection::NeedsConfirmation(format!(
                "{} has had the message, and would get a second copy of any document in it that it \
                 did not reject",
                self.queue(index).recipient()
            )));
        }
        let facts = self.facts()?;
        if let Some(first) = facts.original.filter(|_| is_refused && !confirm) {
            return Err(Rejection::NeedsConfirmation(format!(
                "it has the Message-ID of message {first}, which was accepted, so a corrected copy \
                 could be a second copy of that"
            )));
        }
        open.iter().try_for_each(|&index| self.check_can_hand_over(index, confirm))?;

        let mut state = State { links: self.state.links.clone(), ..submission.first_state() };
        for (_, delivery) in self.state.target_deliveries() {
            let recipient = delivery.queue.clone();
            if delivery.other_side_may_have_it() && !state.earlier_recipients().contains(&recipient)
            {
                state.links.get_or_insert_default().earlier_recipients.push(recipient);
            }
        }
        if let Some(links) = &mut state.links {
            links.earlier_recipients.retain(|it| rejected.iter().all(|&at| self.queue(at) != *it));
        }
        let mut copy = Draft::new(submission.id, state, self.rules, self.now);
        copy.user = self.user.clone();
        copy.tickets = self.tickets;
        copy.new_facts = Some(submission.facts.clone());
        if open.is_empty() {
            copy.admit(submission)?;
            self.state.dismissed = rejected.is_empty();
        } else {
            copy.state.verdict = Verdict::Accepted;
            copy.state.group = self.state.group.clone();
            submission.events.iter().for_each(|event| copy.record(event.clone()));
            self.hand_over(&open, facts, &mut copy, &submission.facts);
        }
        self.tickets_wanted = std::mem::take(&mut copy.tickets_wanted);
        self.companion = copy.into_change();

        for &index in &open {
            self.end(index, Resolution::Replaced);
        }
        self.state.links.get_or_insert_default().replaced_by = Some(submission.id);
        self.record(Event::Replaced { copy: submission.id });
        for index in open.into_iter().chain(rejected) {
            self.close_ack_alert(index);
        }
        Ok(())
    }

    /// A target that was chosen for the original's EDI parties gets the copy only if that is for
    /// its parties too.
    fn hand_over(&self, open: &[u16], facts: &Facts, copy: &mut Draft, copy_facts: &Facts) {
        let old_plan = self.rules.route(facts, &self.state.group);
        let mut plan = self.rules.route(copy_facts, &self.state.group);
        let old = |index: u16| &self.state.deliveries[usize::from(index)];
        let (kept, dropped): (Vec<u16>, Vec<u16>) = open.iter().partition(|&&index| {
            let Delivery { queue, is_misaddressed, .. } = old(index);
            let is_for_parties = old_plan.target_of(queue).is_some_and(|it| it.is_for_edi_parties);
            plan.target_of(queue).is_some() || !(*is_misaddressed || is_for_parties)
        });
        for (new, &index) in (0..).zip(&kept) {
            let Delivery { queue, ticket, follows, .. } = old(index);
            let follows = follows.iter().filter_map(|other| kept.iter().position(|it| it == other));
            copy.state.deliveries.push(Delivery {
                ticket: *ticket,
                follows: follows.map(|position| position as u16).collect(),
                ..Delivery::new(queue.clone(), self.now)
            });
            copy.record_for(new, Event::TookOver { original: self.id });
            if let Some(planned) = plan.target_of(queue) {
                copy.fail_if_misaddressed(new, planned);
            }
        }
        if dropped.is_empty() {
            return;
        }
        for target in dropped.into_iter().filter_map(|index| old(index).target()) {
            copy.record(Event::CopyWithheld { target: target.clone() });
        }
        plan.targets.retain(|planned| {
            let is_new = self.state.deliveries.iter().all(|it| !it.queue.is_of(&planned.name));
            planned.is_for_edi_parties && is_new
        });
        copy.follow_plan(plan, copy_facts, Routing::First);
    }
}
