//! Begins the uploads, and sends their parts.

use std::collections::VecDeque;

use bytes::Bytes;
use consign_config::Stage;
use consign_connector::{AttemptError, ContentReader, Document};
use consign_model::{INLINE_BYTES_MAX, Time, UNKNOWN_TYPE};

use super::Job;
use super::resume::{Object, Phase};
use crate::client::{PartTags, Upload};

const PART_BYTES_MIN: u64 = 8 << 20;
/// S3's limit.
const PARTS_MAX: u64 = 10_000;
/// Of one upload. The target's memory for parts bounds them too.
const PARTS_UNDER_WAY_MAX: usize = 3;
const CONTENT_TYPE_BYTES_MAX: usize = 256;

fn part_bytes(size: u64) -> u64 {
    size.div_ceil(PARTS_MAX).max(PART_BYTES_MIN)
}

fn part_count(size: u64) -> u64 {
    size.div_ceil(part_bytes(size)).max(1)
}

impl Job<'_> {
    /// Uploads each document that has no object yet. Returns their positions and their parts. None is
    /// visible before all are in the store.
    pub(super) async fn stage(&mut self) -> Result<Vec<(usize, PartTags)>, AttemptError> {
        let mut begun = Vec::new();
        for (index, document) in self.documents.iter().enumerate() {
            if self.objects[index].is_none() {
                let object = self.begin(document).await?;
                begun.push((index, object.upload.clone()));
                self.objects[index] = Some(object);
            }
        }
        let mut staged = Vec::new();
        if begun.is_empty() {
            return Ok(staged);
        }
        self.save("upload begun").await?;
        for (index, upload) in &begun {
            staged.push((*index, self.send_parts(&self.documents[*index], upload).await?));
        }
        for (index, _) in &begun {
            self.set_phase(*index, Phase::Completing);
        }
        self.save("content uploaded, and not yet visible").await?;
        Ok(staged)
    }

    async fn begin(&mut self, document: &Document<'_>) -> Result<Object, AttemptError> {
        let key = self.choose_key(document).await?;
        let part = document.part.filter(|_| self.target.settings.stage == Stage::Unpacked);
        // A partner has chosen the type, and the store would refuse the upload for a bad one.
        let content_type = part.map(|part| part.content_type.trim()).filter(|text| {
            (1..=CONTENT_TYPE_BYTES_MAX).contains(&text.len())
                && text.bytes().all(|it| it == b' ' || it.is_ascii_graphic())
        });
        let headers = [
            ("content-type", content_type.unwrap_or(UNKNOWN_TYPE).to_owned()),
            ("x-amz-meta-consign-message-id", self.attempt.lease.delivery.message.to_string()),
        ];
        let begun_at = Time::now().0;
        let begin =
            self.target.call(|client| async move { client.begin_upload(&key, &headers).await });
        let bucket = self.target.client.bucket_url.clone();
        let parts = part_count(document.size()) as usize;
        Ok(Object { upload: begin.await?, bucket, begun_at, parts, phase: Phase::Unfinished })
    }

    async fn send_parts(
        &self,
        document: &Document<'_>,
        upload: &Upload,
    ) -> Result<PartTags, AttemptError> {
        let size = document.size();
        let (part_bytes, count) = (part_bytes(size), part_count(size));
        let reader = self.attempt.shard.read(document.contents.clone());
        let mut parts = PartReader { reader, rest: Bytes::new() };
        let (mut under_way, mut tags) = (VecDeque::new(), Vec::new());
        for number in 1..=count {
            let bytes = part_bytes.min(size - (number - 1) * part_bytes);
            // Small content is in memory anyway, and need not wait behind large parts.
            let memory = match size > INLINE_BYTES_MAX as u64 {
                true => self.target.reserve_memory(bytes).await,
                false => None,
            };
            // The last part is read to the end, where damage shows.
            let chunks = parts.next(if number == count { u64::MAX } else { bytes }).await?;
            let upload = upload.clone();
            under_way.push_back(self.target.call(|client| async move {
                let _memory = memory;
                client.put_part(&upload, number, chunks).await
            }));
            while (under_way.len() == PARTS_UNDER_WAY_MAX || number == count)
                && let Some(oldest) = under_way.pop_front()
            {
                tags.push(oldest.await?);
            }
        }
        Ok(tags)
    }
}

/// Some stores insist that all parts but the last have exactly the same size.
struct PartReader {
    reader: Box<dyn ContentReader>,
    rest: Bytes,
}

impl PartReader {
    async fn next(&mut self, mut bytes: u64) -> Result<Vec<Bytes>, AttemptError> {
        let mut chunks = Vec::new();
        while bytes > 0 {
            if self.rest.is_empty() {
                let Some(chunk) = self.reader.next().await? else { break };
                self.rest = chunk;
            }
            let length = bytes.min(self.rest.len() as u64);
            chunks.push(self.rest.split_to(length as usize));
            bytes -= length;
        }
        Ok(chunks)
    }
}
