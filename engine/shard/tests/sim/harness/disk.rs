//! A disk that keeps no more than it has promised.
//!
//! At a power loss each unsynced write, truncation, new name and removal survives or not by itself,
//! and a write may survive in some of its sectors only.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use consign_log::{BLOCK_BYTES, Disk, DiskFile};

use super::Executor;

const SECTOR_BYTES: usize = 512;

enum Edit {
    Write(usize, Vec<u8>),
    Resize(usize),
}

fn write_at(bytes: &mut Vec<u8>, offset: usize, new: &[u8]) {
    let end = offset + new.len();
    if bytes.len() < end {
        bytes.extend_from_slice(&vec![0; end - bytes.len()]);
    }
    bytes[offset..end].copy_from_slice(new);
}

impl Edit {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match *self {
            Edit::Write(offset, ref new) => write_at(bytes, offset, new),
            Edit::Resize(len) if len <= bytes.len() => bytes.truncate(len),
            Edit::Resize(len) => write_at(bytes, len, &[]),
        }
    }

    /// What is left of it when it is cut short: nothing, all, or some sectors.
    fn remains(self, executor: &Executor) -> Vec<Edit> {
        match (executor.number(0..3), self) {
            (0, _) => Vec::new(),
            (1, Edit::Write(offset, new)) => {
                let chance = executor.pick(&[20, 50, 90]);
                let sectors = (offset..).step_by(SECTOR_BYTES).zip(new.chunks(SECTOR_BYTES));
                let kept = sectors.filter(|_| executor.percent(chance));
                kept.map(|(offset, sector)| Edit::Write(offset, sector.to_vec())).collect()
            }
            (_, whole) => vec![whole],
        }
    }
}

#[derive(Default)]
struct Inode {
    visible: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Edit>,
}

impl Inode {
    fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.visible);
        self.unsynced.push(edit);
    }

    fn lose_unsynced(&mut self, executor: &Executor) {
        if !self.unsynced.is_empty() {
            let remains = self.unsynced.drain(..).flat_map(|edit| edit.remains(executor));
            remains.for_each(|edit| edit.apply(&mut self.durable));
            self.visible.clone_from(&self.durable);
        }
    }
}

type File = Rc<RefCell<Inode>>;

#[derive(Default)]
struct Directory {
    visible: BTreeMap<String, File>,
    durable: BTreeMap<String, File>,
    /// `None` is a removal.
    unsynced: Vec<(String, Option<File>)>,
}

impl Directory {
    fn remove(&mut self, name: &str) -> io::Result<()> {
        self.visible.remove(name).ok_or(io::ErrorKind::NotFound)?;
        self.unsynced.push((name.to_owned(), None));
        Ok(())
    }

    fn persist(&mut self, survives: impl Fn() -> bool) {
        for (name, file) in self.unsynced.drain(..).filter(|_| survives()) {
            match file {
                Some(file) => self.durable.insert(name, file),
                None => self.durable.remove(&name),
            };
        }
    }
}

/// What all directories of one machine share.
pub struct Drive {
    executor: Rc<Executor>,
    /// Of a thousand operations that change something, so many fail.
    pub failures_per_mille: Cell<u64>,
    /// No file can grow.
    pub is_full: Cell<bool>,
    /// The process is dead, so its destructors have no effect.
    pub(super) is_detached: Cell<bool>,
}

impl Drive {
    pub fn new(executor: Rc<Executor>) -> Drive {
        let (failures_per_mille, is_full, is_detached) = Default::default();
        Drive { executor, failures_per_mille, is_full, is_detached }
    }

    fn chance_of_failure(&self) -> io::Result<()> {
        match self.executor.number(0..1000) < self.failures_per_mille.get() {
            true => Err(io::Error::other("simulated I/O error")),
            false => Ok(()),
        }
    }

    /// Other tasks, and a crash, can come both before the effect and before its report.
    async fn perform<T>(&self, effect: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.executor.lag().await;
        let result = effect();
        self.executor.lag().await;
        result
    }
}

#[derive(Clone)]
pub struct SimDisk {
    drive: Rc<Drive>,
    label: Rc<str>,
    directory: Rc<RefCell<Directory>>,
    is_durable_view: bool,
}

impl SimDisk {
    pub fn new(drive: &Rc<Drive>, label: &str) -> SimDisk {
        let (drive, label) = (drive.clone(), label.into());
        SimDisk { drive, label, directory: Rc::default(), is_durable_view: false }
    }

    /// Reads, without waiting, only what a power loss is sure to leave.
    pub fn durable_view(&self) -> SimDisk {
        SimDisk { is_durable_view: true, ..self.clone() }
    }

    pub fn names(&self) -> Vec<String> {
        self.directory.borrow().visible.keys().cloned().collect()
    }

    pub(super) fn lose_power(&self) {
        let (directory, executor) = (&mut *self.directory.borrow_mut(), &self.drive.executor);
        directory.persist(|| executor.percent(50));
        directory.visible.clone_from(&directory.durable);
        directory.visible.values().for_each(|file| file.borrow_mut().lose_unsynced(executor));
    }

    fn handle(&self, inode: File) -> SimFile {
        SimFile { drive: self.drive.clone(), inode, is_durable_view: self.is_durable_view }
    }
}

impl Disk for SimDisk {
    type File = SimFile;

    async fn create(&self, name: &str, bytes: u64) -> io::Result<SimFile> {
        let create = || {
            self.drive.chance_of_failure()?;
            let (mut directory, inode) = (self.directory.borrow_mut(), File::default());
            if directory.visible.contains_key(name) {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            if bytes > 0 && !self.drive.is_full.get() {
                inode.borrow_mut().edit(Edit::Resize(bytes as usize));
            }
            directory.visible.insert(name.to_owned(), inode.clone());
            directory.unsynced.push((name.to_owned(), Some(inode.clone())));
            Ok(self.handle(inode))
        };
        self.drive.perform(create).await
    }

    async fn open(&self, name: &str) -> io::Result<SimFile> {
        let open = |names: &BTreeMap<String, File>| {
            Ok(self.handle(names.get(name).ok_or(io::ErrorKind::NotFound)?.clone()))
        };
        match self.is_durable_view {
            true => open(&self.directory.borrow().durable),
            false => self.drive.perform(|| open(&self.directory.borrow().visible)).await,
        }
    }

    async fn list(&self) -> io::Result<Vec<String>> {
        match self.is_durable_view {
            true => Ok(self.directory.borrow().durable.keys().cloned().collect()),
            false => self.drive.perform(|| Ok(self.names())).await,
        }
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        let remove = || {
            self.drive.chance_of_failure()?;
            self.directory.borrow_mut().remove(name)
        };
        self.drive.perform(remove).await
    }

    async fn sync(&self) -> io::Result<()> {
        let sync = || {
            self.drive.chance_of_failure()?;
            self.directory.borrow_mut().persist(|| true);
            Ok(())
        };
        self.drive.perform(sync).await
    }

    fn discard(&self, name: &str) {
        if !self.drive.is_detached.get() {
            let _ = self.directory.borrow_mut().remove(name);
        }
    }

    fn path(&self, name: &str) -> String {
        [&self.label, "/", name].concat()
    }
}

pub struct SimFile {
    drive: Rc<Drive>,
    inode: File,
    is_durable_view: bool,
}

impl SimFile {
    /// An edit that fails may have been made in part.
    fn edit(&self, edit: Edit) -> io::Result<()> {
        let mut inode = self.inode.borrow_mut();
        let grows = matches!(&edit, Edit::Write(at, new) if at + new.len() > inode.visible.len());
        let result = match grows && self.drive.is_full.get() {
            true => Err(io::ErrorKind::StorageFull.into()),
            false => self.drive.chance_of_failure(),
        };
        match result {
            Ok(()) => inode.edit(edit),
            Err(_) => edit.remains(&self.drive.executor).into_iter().for_each(|it| inode.edit(it)),
        }
        result
    }
}

impl DiskFile for SimFile {
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let read = |bytes: &[u8]| {
            let rest = bytes.get(offset as usize..).unwrap_or_default();
            Ok(rest[..len.min(rest.len())].to_vec())
        };
        match self.is_durable_view {
            true => read(&self.inode.borrow().durable),
            false => self.drive.perform(|| read(&self.inode.borrow().visible)).await,
        }
    }

    async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<()> {
        let offset = offset as usize;
        assert!((offset | blocks.len()).is_multiple_of(BLOCK_BYTES), "a write is not aligned");
        self.drive.perform(|| self.edit(Edit::Write(offset, blocks.to_vec()))).await
    }

    async fn truncate(&self, len: u64) -> io::Result<()> {
        self.drive.perform(|| self.edit(Edit::Resize(len as usize))).await
    }

    /// A failed sync forgets what it could not write, so the next one succeeds and proves nothing.
    async fn sync(&self) -> io::Result<()> {
        let sync = || {
            let inode = &mut *self.inode.borrow_mut();
            let result = self.drive.chance_of_failure();
            match result {
                Ok(()) => inode.unsynced.drain(..).for_each(|edit| edit.apply(&mut inode.durable)),
                Err(_) => inode.lose_unsynced(&self.drive.executor),
            }
            result
        };
        self.drive.perform(sync).await
    }
}
