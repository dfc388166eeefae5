//! The faults in a CONTRL.

use super::{DocumentFaults, DocumentId, Fault, Faults, Found, codes, unexplained};
use crate::Outcome;
use crate::edifact::outcome;
use crate::envelope::interchange_key;
use crate::segment::Segment;

const MISSING: &str = "13";

#[derive(Default)]
pub(super) struct Reader {
    /// The key of the interchange that is being answered.
    interchange: Option<(String, Faults)>,
    /// The reference in the latest UCF.
    group: String,
    /// Stands for a UCF that rejects its group without a code, unless a UCM then says why.
    unexplained_group: Option<Fault>,
    message: Option<(DocumentFaults, Option<Outcome>)>,
    /// The position in the latest UCS.
    position: Option<u32>,
    /// That UCS has no code, and no UCD has followed yet.
    is_segment_unexplained: bool,
}

/// From the composite S011.
fn element_places(segment: Segment<'_>, position: usize) -> Vec<String> {
    let [element, component] = [0, 1].map(|at| segment.component(position, at));
    let element = (!element.is_empty()).then(|| format!("element {element} counting the tag"));
    let component = (!component.is_empty()).then(|| format!("component {component}"));
    element.into_iter().chain(component).collect()
}

/// A UCI, UCF or UCM has a code at `position`, and then a service segment's tag and an element.
fn service_fault(segment: Segment<'_>, position: usize) -> Option<Fault> {
    let code = segment.code(position);
    (!code.is_empty()).then(|| Fault {
        tag: segment.code(position + 1).into(),
        places: element_places(segment, position + 2),
        why: codes::explain(codes::syntax_error, &code),
        ..Fault::default()
    })
}

impl Reader {
    pub fn read(&mut self, segment: Segment<'_>, found: &mut Found) {
        match segment.tag() {
            b"UCI" => {
                self.end_answer(found);
                let key = interchange_key(&segment.value(1), &segment.value(2), &segment.value(3));
                let kept = Vec::from_iter(service_fault(segment, 5));
                self.interchange = Some((key, Faults { kept, omitted: 0 }));
            }
            b"UCF" => self.start_group(segment),
            b"UCM" => self.start_message(segment),
            b"UCS" => {
                self.end_segment();
                self.position = segment.value(1).parse().ok();
                match &*segment.code(2) {
                    "" => self.is_segment_unexplained = true,
                    // The position is then that of the last segment before the gap.
                    MISSING => {
                        self.add(Vec::new(), "a required segment is missing after it".into())
                    }
                    code => self.add(Vec::new(), codes::explain(codes::syntax_error, code)),
                }
            }
            b"UCD" => {
                self.is_segment_unexplained = false;
                let why = codes::explain(codes::syntax_error, &segment.code(1));
                self.add(element_places(segment, 2), why);
            }
            b"UNB" | b"UNH" | b"UNT" => self.end_answer(found),
            _ => {}
        }
    }

    fn start_group(&mut self, ucf: Segment<'_>) {
        self.end_group();
        self.group = ucf.value(1).into();
        let in_group = |mut fault: Fault| {
            fault.places.insert(0, format!("group {}", ucf.value(1)));
            fault
        };
        match (service_fault(ucf, 5).map(in_group), &mut self.interchange) {
            (Some(fault), Some((_, faults))) => faults.add(fault),
            _ => {
                self.unexplained_group = outcome(&ucf.value(4)).and_then(unexplained).map(in_group)
            }
        }
    }

    fn start_message(&mut self, ucm: Segment<'_>) {
        self.end_message();
        let id = DocumentId {
            group: self.group.clone(),
            control_number: ucm.value(1).into(),
            document_type: ucm.code(2).into(),
        };
        let mut message = DocumentFaults { id, ..DocumentFaults::default() };
        if let Some(fault) = service_fault(ucm, 4) {
            message.add(fault);
        }
        let verdict = outcome(&ucm.value(3));
        if verdict.and_then(unexplained).is_some() {
            self.unexplained_group = None;
        }
        self.message = Some((message, verdict));
    }

    fn add(&mut self, places: Vec<String>, why: String) {
        if let Some((message, _)) = &mut self.message {
            message.add(Fault { position: self.position, places, why, ..Fault::default() });
        }
    }

    fn end_segment(&mut self) {
        if std::mem::take(&mut self.is_segment_unexplained) {
            self.add(Vec::new(), codes::explain(codes::syntax_error, ""));
        }
        self.position = None;
    }

    fn end_message(&mut self) {
        self.end_segment();
        if let (Some((message, verdict)), Some((_, faults))) =
            (self.message.take(), &mut self.interchange)
        {
            message.end(verdict, faults);
        }
    }

    fn end_group(&mut self) {
        self.end_message();
        self.group.clear();
        if let (Some(fault), Some((_, faults))) =
            (self.unexplained_group.take(), &mut self.interchange)
        {
            faults.add(fault);
        }
    }

    pub fn end_answer(&mut self, found: &mut Found) {
        self.end_group();
        if let Some((key, faults)) = self.interchange.take() {
            found.add(key, faults);
        }
    }
}
