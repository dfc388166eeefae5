//! What real partners' software needs of us, and what it sends.

mod certificates;
mod document_types;
mod edi_forms;
mod framing;
mod profile;
mod receipts;
mod resend;
mod tls;
