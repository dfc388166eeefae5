//! Gives a piece its partner, or the fault that makes it an Error.

use consign_config::{Config, EDI_RECEIVER};
use consign_core::{Intake, Submission};
use consign_edi::{Flaw, Receiver};
use consign_model::{Event, Facts, Fault, SmolStr};

/// The code of the fault that Redispatch can mend.
pub const UNKNOWN_EDI_RECEIVER: &str = "edi_receiver_unknown";
/// The details that keep an unknown receiver. The identifiers have no qualifier.
const ID_DETAIL: &str = "unknown_edi_id";
const QUALIFIER_DETAIL: &str = "unknown_edi_qualifier";

pub fn address_by_edi_id(config: &Config, submission: &mut Submission, receiver: &Receiver) {
    let Receiver { qualifier, id } = receiver;
    if let Some(partner) = config.partner_by_edi_id(qualifier, id) {
        submission.facts.to = partner.name.clone();
        return;
    }
    let details = &mut submission.facts.details;
    details.set(ID_DETAIL, Some(id.clone()));
    details.set(QUALIFIER_DETAIL, Some(qualifier.clone()).filter(|it| !it.is_empty()));
    let text = format!(
        "no partner has the EDI ID \"{receiver}\"; add it to a partner's `edi_ids`, then \
         redispatch the message"
    );
    fail(submission, Fault::incomplete(UNKNOWN_EDI_RECEIVER, text).about(receiver.to_string()));
}

/// For a stored message that has no receiver because of `fault`: what would become of it now.
pub fn address_again(config: &Config, submission: &mut Submission, fault: Fault) {
    match partner_by_edi_receiver(config, &submission.facts) {
        Some(partner) => submission.facts.to = partner,
        None => fail(submission, fault),
    }
}

pub(crate) fn partner_by_edi_receiver(config: &Config, facts: &Facts) -> Option<SmolStr> {
    let qualifier = facts.details.get(QUALIFIER_DETAIL).unwrap_or_default();
    let partner = config.partner_by_edi_id(qualifier, facts.details.get(ID_DETAIL)?)?;
    Some(partner.name.clone())
}

pub(super) fn fail_for_flaw(submission: &mut Submission, flaw: Flaw) {
    let (code, remedy) = match flaw {
        Flaw::NotEdi => ("not_edi", "submit it with the name of its receiver"),
        Flaw::TooMany => ("too_many_interchanges", "submit it as several files"),
        Flaw::OtherText => ("not_edi", "submit whatever of it must be sent"),
        _ => ("edi_broken", "have its producer submit that interchange again"),
    };
    let text = format!("{flaw}, so it goes to nobody; {remedy}, and discard this message");
    fail(submission, Fault::incomplete(code, text));
}

fn fail(submission: &mut Submission, fault: Fault) {
    submission.facts.to = SmolStr::new_static(EDI_RECEIVER);
    submission.intake = Intake::Fail;
    submission.events.push(Event::IntakeFailed { cause: fault.text.clone() });
    submission.fault = Some(Box::new(fault));
}
