//! Why a blob cannot be stored or read.

use std::error::Error;

/// Each text has the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("--blobs cannot be used: {0}")]
    Settings(String),
    #[error(
        "the store of blobs at {place} is not available ({cause}); check that it runs and has the bucket or directory, and the AWS_* variables"
    )]
    Away { place: String, cause: String },
    #[error("{place} lacks the blob {name}; retention may have removed it, or else restore it")]
    Missing { place: String, name: String },
    #[error("the blob {name} in {place} is damaged; restore it from a backup of the bucket")]
    Damaged { place: String, name: String },
    #[error("cannot use a temporary file in the data directory ({0}); free some space there")]
    Scratch(#[from] std::io::Error),
}

/// The innermost cause. For a server's refusal that is its status and its code, without the rest of
/// the XML, which can quote the request.
pub(crate) fn describe(error: &object_store::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn Error), |it| (*it).source());
    let text = chain.last().map(ToString::to_string).unwrap_or_default();
    let Some((before, xml)) = text.split_once("<?xml") else { return text };
    let code = xml.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
    format!("{before}{}", code.map_or("", |(code, _)| code))
}
