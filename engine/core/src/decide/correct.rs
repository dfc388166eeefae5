//! A corrected copy takes a message's place. Both change in one commit, so there is only ever one.

use consign_log::{Delivery, Facts, Recipient, Resolution, State, Verdict};

use super::{Draft, Rejection, Submission, conflict};

impl<'a> Draft<'a> {
    /// Ends the unfinished deliveries and gives their places to the copy, whose change becomes the
    /// companion. Where there are none, the copy is routed like a new message.
    pub fn replace(&mut self, submission: &Submission, confirm: bool) -> Result<(), Rejection> {
        if let Some(earlier) = self.state.replaced_by() {
            return conflict(format!("it is already replaced by message {earlier}"));
        }
        let open = self.state.target_deliveries().filter(|(_, delivery)| !delivery.is_finished());
        let open: Vec<u16> = open.map(|(index, _)| index).collect();
        let is_refused = self.state.verdict == Verdict::Refused;
        let has_own_error = self.state.alerts.iter().any(|alert| alert.delivery.is_none());
        if open.is_empty() && !has_own_error && !is_refused {
            return conflict("it has no unfinished delivery and no error to correct");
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
            let recipient =
                Recipient { target: delivery.target.clone(), partner: delivery.partner.clone() };
            if delivery.other_side_may_have_it() && !state.earlier_recipients().contains(&recipient)
            {
                state.links.get_or_insert_default().earlier_recipients.push(recipient);
            }
        }
        let mut copy = Draft::new(submission.id, state, self.rules, self.now);
        copy.user = self.user.clone();
        copy.tickets = self.tickets;
        copy.new_facts = Some(submission.facts.clone());
        if open.is_empty() {
            copy.admit(submission)?;
            self.state.dismissed = true;
        } else {
            copy.state.verdict = Verdict::Accepted;
            copy.state.group = self.state.group.clone();
            submission.lines.iter().for_each(|line| copy.say(line.as_str()));
            self.hand_over(&open, facts, &mut copy, &submission.facts);
        }
        self.tickets_wanted = std::mem::take(&mut copy.tickets_wanted);
        self.companion = copy.into_change(None);

        for &index in &open {
            self.end(index, Resolution::Replaced);
        }
        self.state.links.get_or_insert_default().replaced_by = Some(submission.id);
        self.say(format!("replaced by the corrected copy {}", submission.id));
        Ok(())
    }

    /// Says why this message, if it is a corrected copy, would be a second copy at `target`.
    pub(super) fn original_went_to(
        &self,
        target: &str,
        partner: &str,
        facts: &Facts,
    ) -> Option<String> {
        let is_same = |earlier: &Recipient| match partner {
            "" => earlier.target == target,
            _ => earlier.partner == partner && self.is_same_station(&earlier.target, target, facts),
        };
        let name = if partner.is_empty() { target } else { partner };
        self.state.earlier_recipients().iter().any(is_same).then(|| {
            format!(
                "{name} has or may have the message that this one corrects, and would get a \
                 second copy"
            )
        })
    }

    /// Says why this message, if it has been replaced, would be a second copy anywhere.
    pub(super) fn copy_goes_instead(&self) -> Option<String> {
        self.state.replaced_by().map(|copy| {
            format!(
                "the message is replaced by the corrected copy {copy}, so sending it too would \
                 make a second copy"
            )
        })
    }

    /// A target that was chosen for the original's EDI parties gets the copy only if that is for
    /// its parties too.
    fn hand_over(&self, open: &[u16], facts: &Facts, copy: &mut Draft, copy_facts: &Facts) {
        let old_plan = self.rules.route(facts, &self.state.group);
        let mut plan = self.rules.route(copy_facts, &self.state.group);
        let old = |index: u16| &self.state.deliveries[usize::from(index)];
        let (kept, dropped): (Vec<u16>, Vec<u16>) = open.iter().partition(|&&index| {
            let Delivery { target, is_misaddressed, .. } = old(index);
            let is_for_parties = old_plan.target(target).is_some_and(|it| it.is_for_edi_parties);
            plan.target(target).is_some() || !(*is_misaddressed || is_for_parties)
        });
        for (new, &index) in (0..).zip(&kept) {
            let Delivery { target, partner, ticket, follows, .. } = old(index);
            let follows = follows.iter().filter_map(|other| kept.iter().position(|it| it == other));
            copy.state.deliveries.push(Delivery {
                ticket: *ticket,
                follows: follows.map(|position| position as u16).collect(),
                ..Delivery::new(target.clone(), partner.clone(), self.now)
            });
            copy.say_of(new, format_args!("takes the place of message {}", self.id));
            if let Some(planned) = plan.target(target) {
                copy.fail_if_misaddressed(new, planned);
            }
        }
        if dropped.is_empty() {
            return;
        }
        for index in dropped {
            let target = &old(index).target;
            copy.say(format!("{target} does not get the copy, which is for other EDI parties"));
        }
        plan.targets.retain(|planned| {
            let is_new = self.state.deliveries.iter().all(|it| it.target != planned.name);
            planned.is_for_edi_parties && is_new
        });
        copy.follow_plan(plan, copy_facts, "routed");
    }
}
