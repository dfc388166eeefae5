//! A restored data directory holds every file that its configuration names, wherever those were.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted};

/// The settings whose text can be that of a file's path, and never is a path.
const NOT_PATHS: &[&str] = &["as2_id", "from", "to", "name", "targets", "then", "file_name"];

/// Whether joining it to a directory stays inside that directory.
pub fn is_inside(name: &Path) -> bool {
    let mut components = name.components().peekable();
    components.peek().is_some() && components.all(|it| matches!(it, Component::Normal(_)))
}

/// A file beside the configuration, or below it, keeps its place.
pub fn restored_name(
    path: &Path,
    config_directory: &Path,
    number: usize,
    is_taken: impl Fn(&Path) -> bool,
) -> PathBuf {
    let own = path.strip_prefix(config_directory).ok().filter(|it| is_inside(it) && !is_taken(it));
    own.map(Path::to_owned).unwrap_or_else(|| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names =
            (number..).map(|number| PathBuf::from(format!("keys/restored-{number}-{name}")));
        names.into_iter().find(|name| !is_taken(name)).unwrap_or_default()
    })
}

struct Relocation<'a> {
    old_directory: &'a Path,
    /// That of the file which is being changed, from the main file's.
    subdirectory: &'a Path,
    keys: &'a BTreeMap<PathBuf, PathBuf>,
    moved: BTreeMap<PathBuf, PathBuf>,
}

impl VisitMut for Relocation<'_> {
    fn visit_table_like_kv_mut(&mut self, key: toml_edit::KeyMut<'_>, item: &mut toml_edit::Item) {
        if item.is_table_like() || !NOT_PATHS.contains(&key.get()) {
            self.visit_item_mut(item);
        }
    }

    fn visit_string_mut(&mut self, text: &mut Formatted<String>) {
        let written = Path::new(text.value().trim());
        let from_main = from_main(self.subdirectory, written);
        let old = self.old_directory.join(&from_main);
        let Some(name) = self.keys.get(&old) else { return };
        if *name != from_main {
            let up: PathBuf = self.subdirectory.iter().map(|_| Component::ParentDir).collect();
            let decor = text.decor().clone();
            *text = Formatted::new(up.join(name).to_string_lossy().into_owned());
            *text.decor_mut() = decor;
            self.moved.insert(old, name.clone());
        }
    }
}

/// A path that is written in a file in `subdirectory`, as the main file would write it.
fn from_main(subdirectory: &Path, written: &Path) -> PathBuf {
    let mut path = subdirectory.to_owned();
    for component in written.components().filter(|it| *it != Component::CurDir) {
        let is_undone =
            component == Component::ParentDir && subdirectory.starts_with(&path) && path.pop();
        if !is_undone {
            path.push(component);
        }
    }
    path
}

/// Has one file of the configuration, which is restored as `name`, name the files by their restored
/// names. Returns those that have moved.
pub fn relocate(
    configuration: &mut DocumentMut,
    name: &Path,
    old_directory: &Path,
    keys: &BTreeMap<PathBuf, PathBuf>,
) -> BTreeMap<PathBuf, PathBuf> {
    let subdirectory = name.parent().unwrap_or(name);
    let mut relocation = Relocation { old_directory, subdirectory, keys, moved: BTreeMap::new() };
    relocation.visit_document_mut(configuration);
    relocation.moved
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_would_miss_their_file_are_rewritten() {
        let directory = Path::new("/etc/consign");
        let keys =
            ["/etc/consign/a.crt", "/etc/consign/k/b.crt", "/etc/consign/../c.crt", "/srv/d.key"];
        let keys = (1..).zip(keys).map(|(number, path)| {
            (path.into(), restored_name(Path::new(path), directory, number, |_| false))
        });
        let keys = keys.collect();
        let text = "certificates = ['./a.crt', '/etc/consign/k/b.crt', '../c.crt'] # ours\n\
                    keys = [{ private_key = '/srv/d.key' }]\nfile_name = '/srv/d.key'\n";
        let mut document: DocumentMut = text.parse().unwrap();
        assert_eq!(relocate(&mut document, Path::new("consign.toml"), directory, &keys).len(), 3);
        assert_eq!(
            document.to_string(),
            "certificates = ['./a.crt', \"k/b.crt\", \"keys/restored-3-c.crt\"] # ours\n\
             keys = [{ private_key = \"keys/restored-4-d.key\" }]\nfile_name = '/srv/d.key'\n"
        );

        let text = "ca = ['b.crt', '../a.crt', '../../c.crt']\n";
        let mut included: DocumentMut = text.parse().unwrap();
        relocate(&mut included, Path::new("k/tls.toml"), directory, &keys);
        assert_eq!(
            included.to_string(),
            text.replace("'../../c.crt'", "\"../keys/restored-3-c.crt\"")
        );
    }
}
