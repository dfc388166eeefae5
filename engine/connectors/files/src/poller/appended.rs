//! Finds which interchanges of a changed file were taken before its producer added more.
//!
//! Releasing such a file must not send every partner its earlier interchanges a second time.

use consign_edi::Piece;

use super::kept::Sent;

/// Gets the whole file, as it is now.
pub(super) struct Appended<'a> {
    sent: &'a Sent,
    hasher: blake3::Hasher,
    offset: u64,
    /// Of the first byte after what was sent that is no blank.
    first_new: Option<u64>,
}

impl<'a> Appended<'a> {
    pub fn to(sent: &'a Sent) -> Self {
        Appended { sent, hasher: blake3::Hasher::new(), offset: 0, first_new: None }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let old = self.sent.size.saturating_sub(self.offset).min(chunk.len() as u64);
        let (old_bytes, new_bytes) = chunk.split_at(old as usize);
        self.hasher.update(old_bytes);
        if self.first_new.is_none() {
            let at = new_bytes.iter().position(|&byte| byte > b' ');
            self.first_new = at.map(|at| self.offset + old + at as u64);
        }
        self.offset += chunk.len() as u64;
    }

    /// None of them, unless the file still begins with exactly what was sent.
    pub fn pieces_sent(&self, pieces: &[Piece]) -> usize {
        if !self.hasher.finalize().as_bytes().starts_with(&self.sent.digest) {
            return 0;
        }
        pieces.iter().take_while(|it| self.first_new.is_none_or(|new| it.range.end <= new)).count()
    }
}
