//! All that a node sees of the world, made repeatable by one seed.

mod cluster;
mod disk;
mod ending;
mod executor;
mod host;
mod mailbox;
mod rules;

use std::io::ErrorKind;
use std::time::Duration;

use consign_log::{BlobReader, LogError};
use consign_model::{Content, Direction, Facts, Part, Request, Time};

pub use cluster::{Cluster, Crash, Layout, SimNode};
pub use disk::{Drive, SimDisk};
pub use ending::Ending;
pub use executor::{Executor, Signal};
pub use host::{Outside, Process};
pub use rules::Config;

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A message with one document. [`Config`] reads its route from `to`.
pub fn facts(to: &str, content: Content, now: Time) -> Facts {
    let mut facts = Facts::new(Direction::Inbound, "source", "acme", to, now);
    let content_type = "application/edi-x12".into();
    facts.parts.push(Part { file_name: None, content_type, content, digest: [0; 16] });
    facts
}

pub fn request(message_id: &str, body: Content, profile: u64) -> Request {
    Request {
        message_id: message_id.into(),
        headers: Content::InMemory(b"AS2-To: acme\r\n".to_vec()),
        body,
        mics: Content::InMemory(b"mic".to_vec()),
        trace: Vec::new(),
        profile,
        unanswered: false,
        receipt: None,
        details: Default::default(),
    }
}

pub async fn read_content(node: &SimNode, content: &Content) -> Result<Vec<u8>, LogError> {
    match content {
        Content::InMemory(bytes) => Ok(bytes.clone()),
        Content::Lost { .. } => panic!("nothing is salvaged here"),
        Content::Inline { key, len } => node.journal().read_inline(*key, *len).await,
        Content::Blob(blob) => {
            let (mut reader, mut bytes) = (BlobReader::open(node.blobs(), *blob).await?, vec![]);
            while let Some(chunk) = reader.next().await? {
                bytes.extend_from_slice(&chunk);
            }
            Ok(bytes)
        }
    }
}

/// Whether the simulated disk made up this error. Any other is the hub's own fault.
pub fn is_injected(error: &LogError) -> bool {
    let LogError::Io { cause, .. } = error else { return false };
    matches!(cause.kind(), ErrorKind::Other | ErrorKind::StorageFull)
}
