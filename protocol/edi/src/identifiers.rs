//! What a scan finds: distinct values, in the order found, and never too many.

/// What a value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    DocumentType,
    Sender,
    Receiver,
    /// A document's own number, or that of an order, invoice or shipment that it refers to.
    BusinessNumber,
    /// The interchange's.
    ControlNumber,
    GroupControlNumber,
    MessageControlNumber,
    /// An [`Envelope`](crate::Envelope) in its stored form.
    Envelope,
    /// An [`Acknowledgement`](crate::Acknowledgement) in its stored form.
    Acknowledgement,
    /// `test` if an interchange is one, and then `production` too if another is not. Nearly all
    /// documents are for production alone, and so spend no room on it.
    Usage,
    /// The name of a field that had more values than are kept.
    Overflow,
}

impl Field {
    pub const ALL: [Field; 11] = [
        Field::DocumentType,
        Field::Sender,
        Field::Receiver,
        Field::BusinessNumber,
        Field::ControlNumber,
        Field::GroupControlNumber,
        Field::MessageControlNumber,
        Field::Envelope,
        Field::Acknowledgement,
        Field::Usage,
        Field::Overflow,
    ];

    /// These are stored with each message.
    pub const fn name(self) -> &'static str {
        match self {
            Field::DocumentType => "document_type",
            Field::Sender => "edi_sender",
            Field::Receiver => "edi_receiver",
            Field::BusinessNumber => "business_number",
            Field::ControlNumber => "control_number",
            Field::GroupControlNumber => "group_control_number",
            Field::MessageControlNumber => "message_control_number",
            Field::Envelope => "edi_envelope",
            Field::Acknowledgement => "edi_acknowledgement",
            Field::Usage => "edi_usage",
            Field::Overflow => "edi_overflow",
        }
    }

    pub fn from_name(name: &str) -> Option<Field> {
        Field::ALL.into_iter().find(|field| field.name() == name)
    }

    /// Whether it only links messages, and is nothing that a person would read or search for.
    pub fn is_link(name: &str) -> bool {
        name == Field::Envelope.name() || name == Field::Acknowledgement.name()
    }

    pub const fn values_max(self) -> usize {
        match self {
            Field::DocumentType | Field::Sender | Field::Receiver | Field::Overflow => 100,
            _ => 1000,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Identifiers {
    found: Vec<(Field, String)>,
    /// Places in `found`, in the order of their contents.
    sorted: Vec<u16>,
    counts: [u16; Field::ALL.len()],
    has_production: bool,
}

impl Identifiers {
    pub fn add(&mut self, field: Field, value: &str) {
        if value.is_empty() || !self.takes(field) {
            return;
        }
        let content = |&place: &u16| {
            let (field, value) = &self.found[usize::from(place)];
            (*field, value.as_str())
        };
        let Err(rank) = self.sorted.binary_search_by_key(&(field, value), content) else { return };
        self.counts[field as usize] += 1;
        if !self.takes(field) {
            return self.add(Field::Overflow, field.name());
        }
        self.sorted.insert(rank, self.found.len() as u16);
        self.found.push((field, value.to_owned()));
    }

    /// Takes in an interchange's test indicator.
    pub(crate) fn add_usage(&mut self, is_test: bool) {
        if is_test {
            self.add(Field::Usage, "test");
        }
        self.has_production |= !is_test;
        if self.has_production && self.has(Field::Usage) {
            self.add(Field::Usage, "production");
        }
    }

    /// Adds those of a further document of the same message.
    pub fn append(&mut self, other: &Identifiers) {
        let is_production = |it: &Identifiers| it.has(Field::Sender) && !it.has(Field::Usage);
        let has_production = is_production(self) || is_production(other);
        for (field, value) in &other.found {
            self.add(*field, value);
        }
        if has_production {
            self.add_usage(false);
        }
    }

    fn has(&self, field: Field) -> bool {
        self.counts[field as usize] > 0
    }

    /// False once a value has been left out, so that further ones need not be read.
    pub(crate) fn takes(&self, field: Field) -> bool {
        usize::from(self.counts[field as usize]) <= field.values_max()
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn into_vec(self) -> Vec<(Field, String)> {
        self.found
    }
}
