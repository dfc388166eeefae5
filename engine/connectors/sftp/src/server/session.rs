//! Answers the requests of one SFTP session, in version 3 of the protocol.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use consign_config::Config;
use consign_model::Time;
use russh_sftp::extensions::{FsyncExtension, HardlinkExtension, LimitsExtension};
use russh_sftp::protocol::{
    self, Attrs, Data, Extended, ExtendedReply, File, FileAttributes, Name, Open, OpenFlags,
    Packet, StatusCode, Version,
};

use super::download::Download;
use super::inbox::Inbox;
use super::login::Login;
use super::outbox::Outbox;
use super::packets::{DATA_BYTES_MAX, PACKET_BYTES_MAX};
use super::path::{Folder, Path};
use super::refusal::Refusal;
use super::state::{FilePermit, ServerState};
use super::upload::Upload;

const HANDLES_MAX: usize = 32;
/// So that an answer fits the smallest packet that clients take, 32 KiB.
const NAMES_PER_ANSWER: usize = 48;

const FSYNC: &str = "fsync@openssh.com";
const LIMITS: &str = "limits@openssh.com";
const POSIX_RENAME: &str = "posix-rename@openssh.com";

enum Handle {
    Upload(Box<Upload>),
    Download(Box<Download>),
    /// The names that are still to be sent, each with its attributes.
    Folder(Vec<(String, FileAttributes)>),
}

pub(super) struct Session {
    pub server: Arc<ServerState>,
    login: Login,
    /// The one that the login was last checked against.
    config: Option<Arc<Config>>,
    inbox: Inbox,
    outbox: Outbox,
    handles: HashMap<String, (Handle, FilePermit)>,
    handles_opened: u64,
}

impl Session {
    pub fn new(server: Arc<ServerState>, login: Login) -> Session {
        Session {
            inbox: Inbox::new(server.clone(), login.clone()),
            outbox: Outbox::new(server.clone(), login.clone()),
            server,
            login,
            config: None,
            handles: HashMap::new(),
            handles_opened: 0,
        }
    }

    pub fn is_login_valid(&mut self) -> bool {
        let config = self.server.hub.config();
        let is_checked = self.config.as_ref().is_some_and(|known| Arc::ptr_eq(known, &config));
        is_checked || self.login.still_holds(self.config.insert(config))
    }

    pub fn has_transfer(&self) -> bool {
        self.handles.values().any(|(handle, _)| !matches!(handle, Handle::Folder(_)))
    }

    pub fn break_uploads(&mut self) {
        for (handle, _) in self.handles.values_mut() {
            if let Handle::Upload(upload) = handle {
                upload.fail(Refusal::failed("a request could not be read; upload the file again"));
            }
        }
    }

    pub async fn answer(&mut self, request: Packet) -> Packet {
        let id = request.get_request_id();
        match self.carry_out(id, request).await {
            Ok(Some(answer)) => answer,
            Ok(None) => Packet::error(id, StatusCode::Ok),
            Err(Refusal { code, text }) => Packet::status(id, code, &text, "en"),
        }
    }

    /// `None` is a plain success.
    async fn carry_out(&mut self, id: u32, request: Packet) -> Result<Option<Packet>, Refusal> {
        let attributes = |attrs| Some(Attrs { id, attrs }.into());
        let handle = |handle| Some(protocol::Handle { id, handle }.into());
        Ok(match request {
            Packet::Init(_) => {
                let extensions = [FSYNC, LIMITS, POSIX_RENAME].map(|it| (it.into(), "1".into()));
                Some(Version { extensions: extensions.into(), ..Version::new() }.into())
            }
            Packet::Open(open) => handle(self.open(open).await?),
            Packet::OpenDir(open) => handle(self.open_folder(&open.path).await?),
            Packet::Close(close) => self.close(&close.handle).await.map(|()| None)?,
            Packet::Write(write) => {
                let upload = self.upload(&write.handle)?;
                upload.write(write.offset, write.data.into()).await.map(|()| None)?
            }
            Packet::Read(read) => {
                let Handle::Download(download) = self.handle(&read.handle)? else {
                    return Err(Refusal::denied("the file is not open for reading"));
                };
                Some(Data { id, data: download.read(read.offset, read.len).await? }.into())
            }
            Packet::ReadDir(read) => {
                Some(Name { id, files: self.next_names(&read.handle)? }.into())
            }
            Packet::Stat(protocol::Stat { path, .. })
            | Packet::Lstat(protocol::Lstat { path, .. }) => {
                attributes(self.attributes(&path).await?)
            }
            Packet::Fstat(stat) => attributes(match self.handle(&stat.handle)? {
                Handle::Upload(upload) => file_attributes(upload.size, Time::now()),
                Handle::Download(it) => file_attributes(it.file.size, it.file.time()),
                Handle::Folder(_) => folder_attributes(),
            }),
            // Times, owners and permissions mean nothing here, and a failure would fail the upload.
            Packet::SetStat(set) => Path::parse(&set.path).map(|_| None)?,
            Packet::FSetStat(set) => {
                if let (Handle::Upload(upload), Some(size)) =
                    (self.handle(&set.handle)?, set.attrs.size)
                {
                    upload.announced_size = Some(size);
                }
                None
            }
            Packet::RealPath(real) => {
                let path = Path::parse(&real.path)?.to_string();
                Some(Name { id, files: vec![File::new(path, FileAttributes::default())] }.into())
            }
            Packet::Remove(remove) => self.remove(&remove.filename).await.map(|()| None)?,
            Packet::Rename(it) => self.rename(&it.oldpath, &it.newpath).await.map(|()| None)?,
            Packet::Extended(extended) => self.extension(extended).await?,
            Packet::MkDir(make) if matches!(Path::parse(&make.path), Ok(Path::Folder(_))) => {
                return Err(Refusal::failed("the folder exists"));
            }
            Packet::MkDir(_) | Packet::RmDir(_) | Packet::Symlink(_) => {
                return Err(Refusal::denied("there are only the folders /in and /out"));
            }
            _ => return Err(Refusal::unsupported()),
        })
    }

    async fn extension(&mut self, request: Extended) -> Result<Option<Packet>, Refusal> {
        let mut data = Bytes::from(request.data);
        let unreadable = |_| Refusal { code: StatusCode::BadMessage, text: "Bad message".into() };
        match request.request.as_str() {
            // Nothing is promised of a file until its close or rename, and those sync it.
            FSYNC => {
                let FsyncExtension { handle } =
                    russh_sftp::de::from_bytes(&mut data).map_err(unreadable)?;
                self.upload(&handle)?.check().map(|()| None)
            }
            POSIX_RENAME => {
                // The library has no type of its own for it, and that of a link has the same fields.
                let HardlinkExtension { oldpath, newpath } =
                    russh_sftp::de::from_bytes(&mut data).map_err(unreadable)?;
                self.rename(&oldpath, &newpath).await.map(|()| None)
            }
            LIMITS => {
                // OpenSSH's client takes no packet over 256 KiB, headers and all.
                let data_max = DATA_BYTES_MAX as u64 - 1024;
                let limits = LimitsExtension {
                    max_packet_len: PACKET_BYTES_MAX as u64,
                    max_read_len: data_max,
                    max_write_len: data_max,
                    max_open_handles: HANDLES_MAX as u64,
                };
                let data = russh_sftp::ser::to_bytes(&limits).map_err(Refusal::own_fault)?.into();
                Ok(Some(Packet::ExtendedReply(ExtendedReply { id: request.id, data })))
            }
            _ => Err(Refusal::unsupported()),
        }
    }

    fn reserve_handle(&self) -> Result<FilePermit, Refusal> {
        if self.server.is_stopping() {
            return Err(Refusal::stopping());
        } else if self.handles.len() == HANDLES_MAX {
            return Err(Refusal::failed(format!("{HANDLES_MAX} files are open; close one")));
        }
        let busy = || Refusal::failed("too many files are open; close some, or try again later");
        self.server.reserve_file(&self.login.partner).ok_or_else(busy)
    }

    fn add_handle(&mut self, handle: Handle, permit: FilePermit) -> String {
        self.handles_opened += 1;
        let name = self.handles_opened.to_string();
        self.handles.insert(name.clone(), (handle, permit));
        name
    }

    fn handle(&mut self, name: &str) -> Result<&mut Handle, Refusal> {
        self.handles.get_mut(name).map(|(handle, _)| handle).ok_or_else(not_open)
    }

    fn upload(&mut self, handle: &str) -> Result<&mut Upload, Refusal> {
        match self.handle(handle)? {
            Handle::Upload(upload) => Ok(upload),
            _ => Err(Refusal::denied("the file is not open for writing")),
        }
    }

    async fn open(&mut self, request: Open) -> Result<String, Refusal> {
        let permit = self.reserve_handle()?;
        let writes = request.pflags.contains(OpenFlags::WRITE);
        let handle = match (Path::parse(&request.filename)?, writes) {
            (Path::File(Folder::In, name), true) => {
                let mut upload = self.inbox.open(name, request.pflags)?;
                upload.announced_size = request.attrs.size;
                Handle::Upload(Box::new(upload))
            }
            (Path::File(Folder::Out, name), false) => {
                let mut download = self.outbox.open(&name).await?;
                // No read will ever reach its last byte.
                if download.file.size == 0 {
                    download.record().await?;
                }
                Handle::Download(Box::new(download))
            }
            (_, true) => return Err(Refusal::denied("upload files into /in")),
            (_, false) => return Err(Refusal::no_such_file()),
        };
        Ok(self.add_handle(handle, permit))
    }

    async fn close(&mut self, handle: &str) -> Result<(), Refusal> {
        match self.handles.remove(handle).ok_or_else(not_open)? {
            (Handle::Upload(upload), _permit) => self.inbox.close(*upload).await,
            _ => Ok(()),
        }
    }

    async fn open_folder(&mut self, path: &str) -> Result<String, Refusal> {
        let Path::Folder(folder) = Path::parse(path)? else { return Err(Refusal::no_such_file()) };
        let permit = self.reserve_handle()?;
        let mut names: Vec<_> = match folder {
            Folder::Root => ["in", "out"].map(|name| (name.into(), folder_attributes())).into(),
            Folder::In => {
                let files = self.inbox.list().into_iter();
                files.map(|(name, size, time)| (name, file_attributes(size, time))).collect()
            }
            Folder::Out => {
                let mut files = Vec::from_iter(self.outbox.list().await?.files());
                files.sort_by_key(|file| (file.id.delivery, file.id.document));
                files
                    .iter()
                    .map(|it| (it.name.clone(), file_attributes(it.size, it.time())))
                    .collect()
            }
        };
        names.reverse();
        Ok(self.add_handle(Handle::Folder(names), permit))
    }

    fn next_names(&mut self, handle: &str) -> Result<Vec<File>, Refusal> {
        let Handle::Folder(names) = self.handle(handle)? else { return Err(not_open()) };
        if names.is_empty() {
            return Err(Refusal::end_of_file());
        }
        let next = std::iter::from_fn(|| names.pop()).take(NAMES_PER_ANSWER);
        Ok(next.map(|(name, attributes)| File::new(name, attributes)).collect())
    }

    async fn attributes(&mut self, path: &str) -> Result<FileAttributes, Refusal> {
        let (size, time) = match Path::parse(path)? {
            Path::Folder(_) => return Ok(folder_attributes()),
            Path::File(Folder::Root, _) => return Err(Refusal::no_such_file()),
            Path::File(Folder::Out, name) => {
                let file = self.outbox.open(&name).await?.file;
                (file.size, file.time())
            }
            Path::File(Folder::In, name) => {
                let open = self.handles.values().find_map(|(handle, _)| match handle {
                    Handle::Upload(it) if it.name == name => Some((it.size, Time::now())),
                    _ => None,
                });
                open.or_else(|| self.inbox.size_and_time(&name))
                    .ok_or_else(Refusal::no_such_file)?
            }
        };
        Ok(file_attributes(size, time))
    }

    async fn remove(&mut self, path: &str) -> Result<(), Refusal> {
        match Path::parse(path)? {
            Path::File(Folder::Out, name) => self.outbox.remove(&name).await,
            Path::File(Folder::In, name) => {
                // A client that gives up may remove its file before it closes it.
                for (handle, _) in self.handles.values_mut() {
                    if let Handle::Upload(upload) = handle
                        && upload.name == name
                    {
                        upload.fail(Refusal::failed("the file has been removed"));
                        return Ok(());
                    }
                }
                self.inbox.remove(&name).await
            }
            _ => Err(Refusal::no_such_file()),
        }
    }

    async fn rename(&mut self, old: &str, new: &str) -> Result<(), Refusal> {
        match (Path::parse(old)?, Path::parse(new)?) {
            (Path::File(Folder::In, old), Path::File(Folder::In, new)) => {
                self.inbox.rename(&old, new).await
            }
            _ => Err(Refusal::denied("files can be renamed only within /in")),
        }
    }
}

fn not_open() -> Refusal {
    Refusal::failed("nothing is open under that handle")
}

fn file_attributes(size: u64, time: Time) -> FileAttributes {
    let seconds = u32::try_from(time.0 / 1000).ok();
    FileAttributes {
        size: Some(size),
        permissions: Some(0o100_600),
        atime: seconds,
        mtime: seconds,
        ..FileAttributes::default()
    }
}

fn folder_attributes() -> FileAttributes {
    FileAttributes { permissions: Some(0o040_700), ..file_attributes(0, Time::now()) }
}
