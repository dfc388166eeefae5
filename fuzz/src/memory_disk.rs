//! A directory in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use consign_log::{Disk, DiskFile};

pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Default)]
pub struct MemoryDisk(Rc<RefCell<BTreeMap<String, MemoryFile>>>);

#[derive(Clone)]
pub struct MemoryFile(Rc<RefCell<Vec<u8>>>);

impl MemoryDisk {
    pub fn holding(files: Files) -> Self {
        let open = |(name, bytes)| (name, MemoryFile(Rc::new(RefCell::new(bytes))));
        Self(Rc::new(RefCell::new(files.into_iter().map(open).collect())))
    }

    pub fn files(&self) -> Files {
        self.0.borrow().iter().map(|(name, file)| (name.clone(), file.0.borrow().clone())).collect()
    }
}

impl Disk for MemoryDisk {
    type File = MemoryFile;

    async fn create(&self, name: &str, bytes: u64) -> io::Result<MemoryFile> {
        if self.0.borrow().contains_key(name) {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let file = MemoryFile(Rc::new(RefCell::new(vec![0; bytes as usize])));
        self.0.borrow_mut().insert(name.to_owned(), file.clone());
        Ok(file)
    }

    async fn open(&self, name: &str) -> io::Result<MemoryFile> {
        self.0.borrow().get(name).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    async fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.borrow().keys().cloned().collect())
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        self.0.borrow_mut().remove(name).map(drop).ok_or(io::ErrorKind::NotFound.into())
    }

    async fn sync(&self) -> io::Result<()> {
        Ok(())
    }

    fn discard(&self, name: &str) {
        self.0.borrow_mut().remove(name);
    }

    fn path(&self, name: &str) -> String {
        name.to_owned()
    }
}

impl DiskFile for MemoryFile {
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let bytes = self.0.borrow();
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        Ok(rest[..len.min(rest.len())].to_vec())
    }

    async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<()> {
        let (mut bytes, end) = (self.0.borrow_mut(), offset as usize + blocks.len());
        if bytes.len() < end {
            bytes.resize(end, 0);
        }
        bytes[offset as usize..end].copy_from_slice(blocks);
        Ok(())
    }

    async fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.borrow_mut().resize(len as usize, 0);
        Ok(())
    }

    async fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
