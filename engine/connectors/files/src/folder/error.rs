//! What can go wrong in a source's or target's directory.

use std::io;
use std::path::{Path, PathBuf};

use consign_hub::ServiceFault;
use consign_model::Fault;

/// The cause and the remedy.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct FileError {
    code: &'static str,
    text: String,
    pub kind: io::ErrorKind,
    missing_mount: Option<PathBuf>,
}

impl FileError {
    pub fn new(code: &'static str, text: String) -> Self {
        Self { code, text, kind: io::ErrorKind::Other, missing_mount: None }
    }

    pub(super) fn code(&self) -> &'static str {
        self.code
    }

    /// For `map_err`.
    pub fn of<E: Into<io::Error>>(action: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |error| {
            let error = error.into();
            let (path, kind) = (readable(path), error.kind());
            Self {
                kind,
                ..Self::new(code(kind), format!("cannot {action} {path}: {error}{}", remedy(kind)))
            }
        }
    }

    pub fn unmounted(mount: PathBuf, service: &str) -> Self {
        let text = format!(
            "nothing is mounted at {}, where its directory was; mount the share, or if that is gone \
             for good, change `directory` or run `consign services forget-mount {service}`",
            readable(&mount)
        );
        Self { missing_mount: Some(mount), ..Self::new("share_not_mounted", text) }
    }
}

impl From<FileError> for ServiceFault {
    fn from(error: FileError) -> Self {
        Self { text: error.text, missing_mount: error.missing_mount }
    }
}

impl From<FileError> for Fault {
    fn from(error: FileError) -> Self {
        Self::new(error.code, error.text)
    }
}

fn code(kind: io::ErrorKind) -> &'static str {
    use io::ErrorKind::*;
    match kind {
        NotFound => "directory_missing",
        PermissionDenied | ReadOnlyFilesystem => "directory_not_writable",
        StorageFull | QuotaExceeded => "directory_full",
        NotADirectory | AlreadyExists => "file_in_the_way",
        InvalidFilename => "file_name_invalid",
        StaleNetworkFileHandle | NotConnected | TimedOut => "share_not_answering",
        _ => "file_operation_failed",
    }
}

fn remedy(kind: io::ErrorKind) -> &'static str {
    use io::ErrorKind::*;
    match kind {
        NotFound => "; put it back, or change `directory`",
        PermissionDenied | ReadOnlyFilesystem => "; give the hub's user access to it",
        StorageFull | QuotaExceeded => "; free some space there",
        NotADirectory => "; a file is in the way, so move it or change `directory`",
        AlreadyExists => {
            "; a file or a dangling link is in the way, so mend it or change `directory`"
        }
        InvalidFilename => "; shorten `directory` or `file_name`",
        StaleNetworkFileHandle | NotConnected | TimedOut => "; check its file server and its mount",
        _ => "",
    }
}

/// A name or path as text. Unlike `display`, it keeps names in a Western code page apart.
pub fn readable(path: impl AsRef<Path>) -> String {
    let names = path.as_ref().as_os_str().as_encoded_bytes().split(|&byte| byte == b'/');
    names.map(consign_mime::decode_unlabelled).collect::<Vec<_>>().join("/")
}
