//! Shows a stored message to the configuration's routes.

use consign_config::{Config, EdiParties, RouteInput, RoutedTarget};
use consign_core::{Plan, PlannedTarget};
use consign_edi::{Envelope, Field, Level};
use consign_model::{Direction, Facts, SmolStr};

/// The names, among a message's identifiers, that routes can use.
pub mod identifier {
    use consign_edi::Field;

    pub const DOCUMENT_TYPE: &str = Field::DocumentType.name();
    pub const EDI_SENDER: &str = Field::Sender.name();
    pub const EDI_RECEIVER: &str = Field::Receiver.name();
    pub const BUSINESS_NUMBER: &str = Field::BusinessNumber.name();
    pub const EDI_USAGE: &str = Field::Usage.name();
}

pub(crate) fn plan(config: &Config, facts: &Facts, group: &str) -> Plan {
    let routing = route_input(facts, group, |input| config.route(input));
    let planned = |RoutedTarget { name, follows, is_for_edi_parties, objection }| PlannedTarget {
        name,
        follows,
        is_for_edi_parties,
        objection,
    };
    let targets = routing.targets.into_iter().map(planned).collect();
    Plan { targets, group: routing.group, routes: routing.routes }
}

/// Shows `ask` a message as the routes see it.
pub fn route_input<T>(facts: &Facts, group: &str, ask: impl FnOnce(&RouteInput) -> T) -> T {
    let all = |name| facts.identifiers.all(name).map(SmolStr::new).collect::<Vec<_>>();
    let (senders, receivers) = (all(identifier::EDI_SENDER), all(identifier::EDI_RECEIVER));
    ask(&RouteInput {
        direction: match facts.direction {
            Direction::Inbound => consign_config::Direction::Inbound,
            Direction::Outbound => consign_config::Direction::Outbound,
        },
        source: &facts.source,
        from: &facts.from,
        to: &facts.to,
        file_name: facts.file_name(),
        content_type: facts.content_type(),
        group: Some(group),
        document_types: &all(identifier::DOCUMENT_TYPE),
        edi_senders: &senders,
        edi_receivers: &receivers,
        edi_envelopes: &envelopes(facts, &senders, &receivers),
        business_numbers: &all(identifier::BUSINESS_NUMBER),
        edi_usages: &all(identifier::EDI_USAGE),
    })
}

/// The parties of each functional group, and of each interchange that has none.
fn envelopes(facts: &Facts, senders: &[SmolStr], receivers: &[SmolStr]) -> Vec<EdiParties> {
    if senders.len() <= 1 && receivers.len() <= 1 {
        return Vec::new();
    }
    let stored = || facts.identifiers.all(Field::Envelope.name()).filter_map(Envelope::parse);
    let parties_at = |level| {
        let of_level = stored().filter(|envelope| envelope.level() == level);
        let mut parties: Vec<_> = of_level
            .map(|envelope| EdiParties {
                senders: envelope.parties().map(|(sender, _)| sender.into()).collect(),
                receivers: envelope.parties().map(|(_, receiver)| receiver.into()).collect(),
            })
            .collect();
        parties.sort_unstable();
        parties.dedup();
        parties
    };
    let mut found = parties_at(Level::Group);
    let mut interchanges = parties_at(Level::Interchange);
    interchanges.retain(|outer| {
        !found.iter().any(|group| {
            group.senders.starts_with(&outer.senders)
                && group.receivers.starts_with(&outer.receivers)
        })
    });
    found.append(&mut interchanges);
    // An envelope without a control number, or past the limit on envelopes, left only its names.
    for receiver in receivers {
        if !found.iter().any(|parties| parties.receivers.contains(receiver)) {
            found.push(EdiParties { senders: senders.to_vec(), receivers: vec![receiver.clone()] });
        }
    }
    for sender in senders {
        if !found.iter().any(|parties| parties.senders.contains(sender)) {
            found.push(EdiParties { senders: vec![sender.clone()], receivers: receivers.to_vec() });
        }
    }
    found
}
