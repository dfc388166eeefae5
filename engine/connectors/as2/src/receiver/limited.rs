//! A request's body, within the size limit.

use bytes::Bytes;
use consign_net::server::Body;

use super::refusal::Refusal;

pub(super) struct LimitedBody<'a> {
    body: Body<'a>,
    size_max: u64,
    peeked: Vec<u8>,
    /// How much has come so far.
    pub size: u64,
}

impl<'a> LimitedBody<'a> {
    pub fn new(body: Body<'a>, size_max: u64) -> Result<Self, Refusal> {
        if body.length().is_some_and(|length| length > size_max) {
            return Err(Refusal::too_large(size_max));
        }
        Ok(Self { body, size_max, peeked: Vec::new(), size: 0 })
    }

    pub fn announced_length(&self) -> Option<u64> {
        self.body.length()
    }

    /// At least `count` bytes, or all there are. `next` gives them again.
    pub async fn peek(&mut self, count: usize) -> Result<&[u8], Refusal> {
        while self.peeked.len() < count
            && let Some(piece) = self.read().await?
        {
            self.peeked.extend_from_slice(&piece);
        }
        Ok(&self.peeked)
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        match self.peeked.is_empty() {
            true => self.read().await,
            false => Ok(Some(std::mem::take(&mut self.peeked).into())),
        }
    }

    async fn read(&mut self) -> Result<Option<Bytes>, Refusal> {
        let piece = self.body.next().await?;
        self.size += piece.as_ref().map_or(0, |piece| piece.len() as u64);
        if self.size > self.size_max { Err(Refusal::too_large(self.size_max)) } else { Ok(piece) }
    }
}
