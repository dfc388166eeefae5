//! Renames a file without replacing another, also where several machines write. It blocks.

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

/// An older reservation was left by a crash.
const RESERVATION_AGE_MAX: Duration = Duration::from_hours(1);

/// Fails with `AlreadyExists` rather than replace `to`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    rename_new_at(CWD, from, to)
}

pub(super) fn rename_new_at(at: impl AsFd, from: &Path, to: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(&at, from, &at, to, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL) => reserve_and_rename(at, from, to),
        result => Ok(result?),
    }
}

/// For NFS, which lacks RENAME_NOREPLACE. Link and unlink would leave both names after a crash.
///
/// A name that someone else has reserved counts as taken. Creating the reservation also shows the
/// client that the directory has changed, so it does not look the name up in its cache.
fn reserve_and_rename(at: impl AsFd, from: &Path, to: &Path) -> io::Result<()> {
    let (reservation, flags) =
        (reservation_of(to), OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC);
    if let Err(error) = rustix::fs::openat(&at, &reservation, flags, Mode::RUSR) {
        remove_if_abandoned(&at, &reservation);
        return Err(error.into());
    }
    let renamed = match rustix::fs::statat(&at, to, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(_) => Err(Errno::EXIST),
        Err(Errno::NOENT) => rustix::fs::renameat(&at, from, &at, to),
        Err(error) => Err(error),
    };
    let _ = rustix::fs::unlinkat(&at, &reservation, AtFlags::empty());
    Ok(renamed?)
}

/// A file server may ignore letter case.
fn reservation_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    path.with_file_name(format!(".consign.name.{}", &blake3::hash(name.as_bytes()).to_hex()[..32]))
}

fn remove_if_abandoned(at: impl AsFd, reservation: &Path) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let oldest = now.saturating_sub(RESERVATION_AGE_MAX).as_secs().cast_signed();
    let found = rustix::fs::statat(&at, reservation, AtFlags::SYMLINK_NOFOLLOW);
    if found.is_ok_and(|it| it.st_mtime < oldest) {
        let _ = rustix::fs::unlinkat(&at, reservation, AtFlags::empty());
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Barrier;

    use super::*;

    fn without_flag(from: &Path, to: &Path) -> io::Result<()> {
        reserve_and_rename(CWD, from, to)
    }

    #[test]
    fn neither_way_of_renaming_replaces_a_file() {
        for rename in [rename_new, without_flag] {
            let directory = tempfile::tempdir().unwrap();
            let [new, old, free] = ["new", "old", "free"].map(|name| directory.path().join(name));
            fs::write(&new, "new").unwrap();
            fs::write(&old, "old").unwrap();
            assert_eq!(rename(&new, &old).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
            rename(&new, &free).unwrap();
            assert_eq!([old, free].map(|path| fs::read_to_string(path).unwrap()), ["old", "new"]);
            assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 2);
        }
    }

    #[test]
    fn of_writers_that_race_for_a_name_one_gets_it() {
        let (directory, start) = (tempfile::tempdir().unwrap(), Barrier::new(4));
        let race = |writer: usize| {
            let wins = (0..200).filter(|round| {
                let own = directory.path().join(format!("{round}-{writer}"));
                fs::write(&own, "").unwrap();
                start.wait();
                without_flag(&own, &directory.path().join(round.to_string())).is_ok()
            });
            wins.count()
        };
        let wins = std::thread::scope(|scope| {
            [0, 1, 2, 3].map(|it| scope.spawn(move || race(it))).map(|it| it.join().unwrap())
        });
        assert_eq!(wins.iter().sum::<usize>(), 200);
    }

    #[test]
    fn another_machines_reservation_holds_until_it_is_abandoned() {
        let directory = tempfile::tempdir().unwrap();
        let [new, name] = ["new", "order"].map(|name| directory.path().join(name));
        fs::write(&new, "").unwrap();
        let reservation =
            fs::File::create(reservation_of(&directory.path().join("ORDER"))).unwrap();
        for _ in 0..2 {
            assert_eq!(without_flag(&new, &name).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        }
        reservation.set_modified(SystemTime::now() - RESERVATION_AGE_MAX * 2).unwrap();
        without_flag(&new, &name).or_else(|_| without_flag(&new, &name)).unwrap();
    }
}
