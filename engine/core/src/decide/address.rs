//! Redispatch of a message that was stored without a receiver, because no partner had its EDI ID.

use consign_model::{Event, Fault, Links, Verdict};

use super::dispatch::Routing;
use super::{Draft, Rejection, amended, conflict};

impl Draft<'_> {
    /// Accepts and routes the message, if a partner has its EDI ID by now.
    pub(super) fn address(&mut self, fault: Fault) -> Result<(), Rejection> {
        // Whoever discarded it may have submitted the interchange again.
        if self.state.dismissed {
            return conflict("the message is discarded; submit its content again to send it");
        }
        let mut facts = self.facts()?.clone();
        let Some(partner) = self.rules.partner_by_edi_receiver(&facts) else {
            return conflict(fault.text);
        };
        self.record(amended("`to`", &facts.to, &partner));
        facts.to = partner;
        self.state.verdict = Verdict::Accepted;
        self.state.links.iter_mut().for_each(|links| links.intake_fault = None);
        self.state.links.take_if(|links| **links == Links::default());
        if !self.dispatch(&facts, Routing::Again) {
            self.record(Event::NotRouted);
        }
        self.new_facts = Some(facts);
        Ok(())
    }
}
