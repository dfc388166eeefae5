//! A node's copy of the configuration's text, which a person may edit and reload.

use std::io;
use std::path::Path;

use super::SharedConfigError;

/// Makes the copy hold `text`. What it held is kept as `NAME.old`, unless `is_unedited` accepts it.
pub(super) fn write(
    path: &Path,
    text: &str,
    is_unedited: impl FnOnce(&[u8]) -> bool,
) -> Result<(), SharedConfigError> {
    let write = || {
        match std::fs::read(path) {
            Ok(old) if old == text.as_bytes() => return Ok(()),
            Ok(old) => {
                if !is_unedited(&old) {
                    keep_hand_edit(path, &old)?;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        consign_durable::replace_file(path, text.as_bytes())
    };
    write().map_err(|error| SharedConfigError::Copy { path: path.to_owned(), error })
}

fn keep_hand_edit(path: &Path, text: &[u8]) -> io::Result<()> {
    let mut kept = path.as_os_str().to_owned();
    kept.push(".old");
    consign_durable::replace_file(Path::new(&kept), text)?;
    tracing::warn!(
        "{} differed from the cluster's configuration, which has replaced it; what it held is in \
         {}, so make that edit again and reload",
        path.display(),
        kept.display()
    );
    Ok(())
}
