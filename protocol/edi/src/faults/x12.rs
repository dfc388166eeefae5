//! The faults in a 997, 999 or TA1.

use super::codes::{self, CodeList};
use super::{DocumentFaults, DocumentId, Fault, Faults, Found};
use crate::inspector::X12Envelopes;
use crate::segment::Segment;
use crate::x12::outcome;

/// Of one fault. A 999 may give ten.
const CONTEXTS_MAX: usize = 2;

#[derive(Default)]
pub(super) struct Reader {
    envelopes: X12Envelopes,
    /// The key of the group that is being answered.
    group: Option<(String, Faults)>,
    set: Option<DocumentFaults>,
    segment: Option<BadSegment>,
}

/// What an AK3 or IK3 says, with the segments that follow it.
#[derive(Default)]
struct BadSegment {
    fault: Fault,
    /// It only says that elements are at fault, so it adds nothing once one of them is named.
    is_introduction: bool,
    /// The latest element's fault, to which a CTX may add.
    element: Option<Fault>,
    contexts: usize,
}

/// Such as `IT102`, or `CLM05-3` for a component. Whatever stands between the numbers is the
/// component separator.
fn element_name(tag: &str, position: &str) -> String {
    let mut numbers = position.split(|it: char| !it.is_ascii_digit());
    let element = format!("element {tag}{:0>2}", numbers.next().unwrap_or_default());
    match numbers.next().filter(|component| !component.is_empty()) {
        Some(component) => format!("{element}-{component}"),
        None => element,
    }
}

/// The faults that the codes at these positions name.
fn coded(
    segment: Segment<'_>,
    positions: std::ops::RangeInclusive<usize>,
    list: CodeList,
) -> impl Iterator<Item = (String, Fault)> {
    let codes = positions.map(move |position| segment.code(position).into_owned());
    codes.filter(|code| !code.is_empty()).map(move |code| {
        let why = codes::explain(list, &code);
        (code, Fault { why, ..Fault::default() })
    })
}

impl Reader {
    pub fn read(&mut self, segment: Segment<'_>, found: &mut Found) {
        match segment.tag() {
            b"ISA" => _ = self.envelopes.start_interchange(segment),
            b"GS" => _ = self.envelopes.start_group(segment),
            b"TA1" => {
                let notes = coded(segment, 5..=5, codes::interchange_note);
                let kept = notes.filter(|(code, _)| code != "000").map(|(_, it)| it).collect();
                let key = self.envelopes.answered_interchange(segment);
                found.add(key, Faults { kept, omitted: 0 });
            }
            b"AK1" => {
                self.end_set(None);
                self.group = Some((self.envelopes.answered_group(segment), Faults::default()));
            }
            b"AK2" => {
                self.end_set(None);
                let id = DocumentId {
                    document_type: segment.code(1).into(),
                    control_number: segment.value(2).into(),
                    ..DocumentId::default()
                };
                self.set = Some(DocumentFaults { id, ..DocumentFaults::default() });
            }
            b"AK3" | b"IK3" => self.start_segment(segment),
            b"AK4" | b"IK4" => self.add_element(segment),
            b"CTX" => self.add_context(segment),
            b"AK5" | b"IK5" => self.end_set(Some(segment)),
            b"AK9" => {
                self.end_set(None);
                let Some((key, mut faults)) = self.group.take() else { return };
                coded(segment, 5..=9, codes::group_error).for_each(|(_, fault)| faults.add(fault));
                found.add(key, faults);
            }
            _ => {}
        }
    }

    fn start_segment(&mut self, ak3: Segment<'_>) {
        self.end_segment();
        let (loop_id, code) = (ak3.value(3), ak3.code(4));
        let fault = Fault {
            tag: ak3.code(1).into(),
            position: ak3.value(2).parse().ok(),
            places: Vec::from_iter((!loop_id.is_empty()).then(|| format!("loop {loop_id}"))),
            why: codes::explain(codes::segment_error, &code),
            ..Fault::default()
        };
        let is_introduction = matches!(&*code, "" | "8");
        self.segment = Some(BadSegment { fault, is_introduction, ..BadSegment::default() });
    }

    fn add_element(&mut self, ak4: Segment<'_>) {
        let (Some(set), Some(segment)) = (&mut self.set, &mut self.segment) else { return };
        match segment.element.take() {
            Some(earlier) => set.add(earlier),
            None if !segment.is_introduction => set.add(segment.fault.clone()),
            None => {}
        }
        let mut fault = segment.fault.clone();
        fault.places.push(element_name(&fault.tag, &ak4.value(1)));
        fault.why = codes::explain(codes::element_error, &ak4.code(3));
        let value = ak4.value(4);
        if !value.is_empty() {
            fault.why += &format!(" (it is \"{value}\")");
        }
        segment.element = Some(fault);
        segment.contexts = 0;
    }

    /// A CTX names either the data that made a rule apply, or the claim or order that has the fault.
    fn add_context(&mut self, ctx: Segment<'_>) {
        let Some(segment) = self.segment.as_mut().filter(|it| it.contexts < CONTEXTS_MAX) else {
            return;
        };
        segment.contexts += 1;
        let (name, tag, element) = (ctx.value(1), ctx.code(2), ctx.value(5));
        let context = if tag.is_empty() {
            let split = name.split_once(|it: char| !it.is_ascii_alphanumeric());
            split.map_or(format!("for {name}"), |(name, value)| format!("for {name} {value}"))
        } else if element.is_empty() {
            format!("given segment {} ({tag})", ctx.value(3))
        } else {
            format!("given {} in segment {}", element_name(&tag, &element), ctx.value(3))
        };
        segment.element.as_mut().unwrap_or(&mut segment.fault).places.push(context);
    }

    fn end_segment(&mut self) {
        if let (Some(segment), Some(set)) = (self.segment.take(), &mut self.set) {
            set.add(segment.element.unwrap_or(segment.fault));
        }
    }

    fn end_set(&mut self, ak5: Option<Segment<'_>>) {
        self.end_segment();
        let (Some(mut set), Some((_, group))) = (self.set.take(), &mut self.group) else { return };
        let has_bad_segments = !set.faults.kept.is_empty();
        for (code, fault) in ak5.into_iter().flat_map(|ak5| coded(ak5, 2..=6, codes::set_error)) {
            if !(has_bad_segments && matches!(&*code, "5" | "I5")) {
                set.add(fault);
            }
        }
        set.end(ak5.and_then(|ak5| outcome(&ak5.code(1))), group);
    }
}
