//! A node's copy of the configuration's texts, which a person may edit and reload.

use std::io;
use std::path::Path;

use consign_config::{Texts, path_of};

use super::SharedConfigError;

/// Makes the copy whose main file is at `main` hold `texts`, and no further file that they would
/// include. What a file held is kept as `NAME.old`, unless `is_unedited` accepts its name and content.
pub(super) fn write(
    main: &Path,
    texts: &Texts,
    is_unedited: impl Fn(&str, &[u8]) -> bool,
) -> Result<(), SharedConfigError> {
    let on_disk = texts.names_on_disk(main).map_err(|problem| SharedConfigError::Copy {
        path: main.to_owned(),
        error: io::Error::other(problem.message),
    })?;
    let surplus =
        on_disk.iter().filter(|name| texts.get(name).is_none()).map(|name| (&**name, None));
    for (name, text) in texts.iter().map(|(name, text)| (name, Some(text))).chain(surplus) {
        let path = path_of(main, name);
        write_file(&path, text, |old| is_unedited(name, old))
            .map_err(|error| SharedConfigError::Copy { path, error })?;
    }
    Ok(())
}

/// With no `text`, the file is removed.
fn write_file(
    path: &Path,
    text: Option<&str>,
    is_unedited: impl FnOnce(&[u8]) -> bool,
) -> io::Result<()> {
    match std::fs::read(path) {
        Ok(old) if Some(&old[..]) == text.map(str::as_bytes) => return Ok(()),
        Ok(old) => {
            if !is_unedited(&old) {
                keep_hand_edit(path, &old)?;
            }
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    let Some(text) = text else { return std::fs::remove_file(path) };
    consign_durable::create_directory(path.parent().unwrap_or(path), 0o777)?;
    consign_durable::replace_file(path, text.as_bytes())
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
