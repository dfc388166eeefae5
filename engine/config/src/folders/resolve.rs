//! Follows the symbolic links in directories' paths, without waiting for a hung file server.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

/// The wait for the next answer. All directories are asked at once.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
/// As in the kernel.
const LINKS_MAX: usize = 40;

/// Where a configured directory really is.
pub(super) struct RealDirectory {
    pub path: PathBuf,
    /// The data directory of a hub, if `path` is one or lies within one.
    pub data_directory: Option<PathBuf>,
    /// Nothing is known, and `path` is as it was configured.
    pub has_hung: bool,
}

/// Blocks.
pub(super) fn place(directory: &Path) -> RealDirectory {
    let path = real_path(directory);
    let is_data = |it: &&Path| it.join("manifest.json").is_file() && it.join("blobs").is_dir();
    let data_directory = path.ancestors().find(is_data).map(Path::to_owned);
    RealDirectory { path, data_directory, has_hung: false }
}

/// Unlike `canonicalize` it also serves a path that does not exist yet, as a directory that the hub
/// will create does not, and follows a link to such a path. Blocks.
pub(super) fn real_path(path: &Path) -> PathBuf {
    fn follow(real: &mut PathBuf, path: &Path, links_left: &mut usize) {
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if let (Ok(target), 1..) = (real.read_link(), *links_left) {
                *links_left -= 1;
                real.pop();
                follow(real, &target, links_left);
            }
        }
    }
    let mut real = PathBuf::new();
    let mut links_left = LINKS_MAX;
    follow(&mut real, path, &mut links_left);
    real.components().collect()
}

/// The directories whose threads have outlasted a check. They are not asked again until they have
/// answered, so that reloads do not pile up threads.
fn hung() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static HUNG: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    HUNG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct RealDirectories(HashMap<PathBuf, RealDirectory>);

impl RealDirectories {
    pub fn resolve(directories: BTreeSet<PathBuf>) -> Self {
        let (sender, answers) = mpsc::channel();
        let mut asked = Vec::new();
        for directory in directories.iter().filter(|it| !hung().contains(*it)) {
            let sender = sender.clone();
            let path = directory.clone();
            let ask = move || {
                let place = place(&path);
                let mut hung = hung();
                hung.remove(&path);
                let _ = sender.send((path, place));
            };
            if std::thread::Builder::new().name("resolve-path".into()).spawn(ask).is_ok() {
                asked.push(directory);
            }
        }
        drop(sender);
        let mut places: HashMap<_, _> =
            std::iter::from_fn(|| answers.recv_timeout(ANSWER_TIMEOUT).ok()).collect();
        // With the lock held, each thread has either sent its answer or has yet to clear its mark.
        let mut hung = hung();
        places.extend(answers.try_iter());
        hung.extend(asked.into_iter().filter(|it| !places.contains_key(*it)).cloned());
        for path in directories {
            let unknown =
                RealDirectory { path: path.clone(), data_directory: None, has_hung: true };
            places.entry(path).or_insert(unknown);
        }
        Self(places)
    }

    /// A folder on a server is taken as it is named.
    pub fn add_remote(&mut self, folder: &Path) {
        let place =
            RealDirectory { path: folder.to_owned(), data_directory: None, has_hung: false };
        self.0.insert(folder.to_owned(), place);
    }

    /// `directory` must be one of those that were resolved.
    pub fn of(&self, directory: &Path) -> &RealDirectory {
        &self.0[directory]
    }
}
