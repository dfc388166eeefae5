//! The media types that give a message its structure.

pub(crate) const OCTET_STREAM: &str = "application/octet-stream";
pub(crate) const NOTIFICATION: &str = "message/disposition-notification";

/// What an entity's media type makes of its body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Structure {
    Cms,
    Signed,
    Attachments,
    Report,
    Notification,
    Document,
}

impl Structure {
    /// `media_type` is in lower case, without parameters.
    pub(crate) fn of(media_type: &str) -> Self {
        match media_type {
            "application/pkcs7-mime" | "application/x-pkcs7-mime" => Self::Cms,
            "multipart/signed" => Self::Signed,
            "multipart/related" | "multipart/mixed" => Self::Attachments,
            "multipart/report" => Self::Report,
            NOTIFICATION => Self::Notification,
            _ => Self::Document,
        }
    }

    pub(crate) fn is_receipt(self) -> bool {
        matches!(self, Self::Report | Self::Notification)
    }
}
