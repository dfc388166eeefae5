//! Sorts partnerships by partner and direction.

use std::collections::BTreeMap;

use crate::draft::ImportDraft;
use crate::openas2::{Installation, Partnership};
use crate::sides::Sides;

/// A partner's partnerships: in each direction, at most one for each of our stations.
#[derive(Default)]
pub struct Directions<'a> {
    pub outbound: Vec<&'a Partnership>,
    pub inbound: Vec<&'a Partnership>,
}

/// By the partner's AS2 ID.
pub fn by_partner<'a>(
    from: &'a Installation,
    sides: &Sides,
    draft: &mut ImportDraft,
) -> BTreeMap<&'a String, Directions<'a>> {
    let mut all = BTreeMap::<_, Directions>::new();
    for partnership in &from.partnerships {
        if sides.is_outbound(partnership) {
            all.entry(&partnership.receiver.as2_id).or_default().outbound.push(partnership);
        } else if sides.is_inbound(partnership) {
            all.entry(&partnership.sender.as2_id).or_default().inbound.push(partnership);
        } else {
            let text = "left out, as it does not join one of our stations to a partner";
            partnership.settings.leave_out(text, &mut draft.report);
        }
    }
    if sides.has_several_stations() {
        let text = "every partner can address every station; where no partnership existed, the \
                    message is kept as Not routed";
        draft.report.note("partnerships.xml", text);
    }
    all
}
