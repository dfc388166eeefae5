//! Changes the configuration's files for the API and the console.
//!
//! Open a [`ConfigFile`], ask it for a [`ConfigDraft`], and save that. A draft exists only if the whole
//! result passes every check. All that is read has its secrets masked, and a mask that comes back
//! unchanged keeps the secret it stood for. Everything here blocks on the file system.

mod broken;
mod bundle;
mod difference;
mod entry;
mod error;
mod file;
mod json;
mod layout;
mod mask;
mod meaning;
mod parts;
mod revision;
mod secrecy;
mod trial;
mod urls;
mod view;

pub use bundle::Bundle;
pub use entry::Section;
pub use error::EditError;
pub use file::{ConfigDraft, ConfigFile};
pub use meaning::Difference;
pub use revision::RevisionKey;
pub use trial::EntryTrial;
pub use urls::url_without_path;
pub use view::FILE_KEY;
