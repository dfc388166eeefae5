//! The file name of a piece, and what its history says of where it came from.

use consign_edi::Piece;
use consign_model::Event;

pub(super) struct Label<'a> {
    pub piece: &'a Piece,
    pub is_only_piece: bool,
    /// Counts the interchanges from 1. Other text has the number of the interchange before it.
    pub number: usize,
    pub total: usize,
}

impl Label<'_> {
    /// Partners may refuse a name that they have had. The extension stays, since routes match on it.
    pub fn file_name(&self, whole: &str) -> String {
        if self.is_only_piece {
            return whole.to_owned();
        }
        let (stem, extension) = whole.split_at(whole.rfind('.').unwrap_or(whole.len()));
        let digits = self.total.to_string().len();
        let kind = if self.piece.is_interchange() { "" } else { "-text" };
        format!("{stem}-{:0digits$}{kind}{extension}", self.number)
    }

    pub fn history(&self, origin: &str) -> Vec<Event> {
        let Label { piece, number, total, .. } = self;
        let (start, size) = (piece.range.start, piece.range.end - piece.range.start);
        let what = match number {
            _ if piece.is_interchange() => format!("interchange {number} of {total} from {origin}"),
            _ if self.is_only_piece => origin.to_owned(),
            0 => format!("the text before the first interchange from {origin}"),
            _ => format!("the text after interchange {number} of {total} from {origin}"),
        };
        let taken = Event::received(format!("took {what}, {size} bytes at offset {start}"));
        let left_out = [("before", &piece.text_before), ("after", &piece.text_after)];
        let notes = left_out.into_iter().filter_map(|(side, text)| {
            let text = text.as_ref()?.trim();
            let note = format!("the text {side} it is in no interchange, and is not sent: {text}");
            Some(Event::Note { text: note.into() })
        });
        [taken].into_iter().chain(notes).collect()
    }
}

pub(super) fn hex(digest: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(digest))
}
