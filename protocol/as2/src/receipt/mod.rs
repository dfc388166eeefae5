//! Receipts (MDNs): writing ours, and recognising, reading and judging a partner's.

mod build;
mod parse;
mod recognise;
mod verdict;

pub use build::build_receipt;
pub use parse::{Receipt, ReceiptError, ReceiptSignature};
pub use recognise::{is_receipt, may_be_receipt};
pub use verdict::Verdict;

/// The start of a peer's text on one line, fit for the history.
fn excerpt(text: &str) -> String {
    const CHARS_MAX: usize = 300;
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut excerpt: String = chars.by_ref().take(CHARS_MAX).collect();
    excerpt.extend(chars.next().map(|_| '…'));
    excerpt
}
