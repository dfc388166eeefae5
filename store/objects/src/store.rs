//! The handle to the store: its marker, and listing and removing blobs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use consign_model::{Blob, Time};
use futures_util::{Stream, StreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::sync::Semaphore;
use url::Url;

use crate::error::{BlobError, describe};
use crate::s3;

/// Holds the ID of the cluster whose blobs these are.
const MARKER: &str = "cluster";
const MARKER_TIMEOUT: Duration = Duration::from_secs(5);
const DIRECTORY: &str = "blobs";
/// Each holds one part in memory.
const UPLOADS_MAX: usize = 8;

pub struct BlobStore {
    pub(crate) objects: Box<dyn ObjectStore>,
    pub(crate) place: String,
    /// Where content waits until it is whole.
    pub(crate) scratch: PathBuf,
    pub(crate) uploads: Semaphore,
}

pub(crate) fn path_of(name: &str) -> Path {
    Path::from_iter([DIRECTORY, name])
}

impl BlobStore {
    /// `url` is `s3://bucket/prefix` or `file:///directory`.
    pub fn open(url: &str, scratch: PathBuf) -> Result<Arc<BlobStore>, BlobError> {
        let form =
            || BlobError::Settings("write it as s3://BUCKET/PREFIX or file:///DIRECTORY".into());
        let url = Url::parse(url.trim()).map_err(|_| form())?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(form());
        }
        let objects: Box<dyn ObjectStore> = match (url.scheme(), url.host_str()) {
            ("s3", Some(bucket)) => {
                let prefix = Path::from_url_path(url.path()).map_err(|_| form())?;
                Box::new(PrefixStore::new(s3::client(bucket)?, prefix))
            }
            ("file", _) => {
                let directory = url.to_file_path().map_err(|()| form())?;
                let files = LocalFileSystem::new_with_prefix(&directory).map_err(|error| {
                    let (path, cause) = (directory.display(), describe(&error));
                    BlobError::Settings(format!("{path}: {cause}; create or mount that directory"))
                })?;
                Box::new(files.with_fsync(true))
            }
            _ => return Err(form()),
        };
        let uploads = Semaphore::new(UPLOADS_MAX);
        Ok(Arc::new(BlobStore { objects, place: url.into(), scratch, uploads }))
    }

    pub fn place(&self) -> &str {
        &self.place
    }

    pub(crate) fn away(&self, error: &object_store::Error) -> BlobError {
        BlobError::Away { place: self.place.clone(), cause: describe(error) }
    }

    /// The ID of the cluster that uses it, if one does.
    pub async fn marker(&self) -> Result<Option<String>, BlobError> {
        let read = async { self.objects.get(&MARKER.into()).await?.bytes().await };
        match tokio::time::timeout(MARKER_TIMEOUT, read).await {
            Ok(Ok(bytes)) => Ok(Some(String::from_utf8_lossy(&bytes).into())),
            Ok(Err(object_store::Error::NotFound { .. })) => Ok(None),
            Ok(Err(error)) => Err(self.away(&error)),
            Err(_) => {
                let cause = format!("it gave no answer within {MARKER_TIMEOUT:?}");
                Err(BlobError::Away { place: self.place.clone(), cause })
            }
        }
    }

    pub async fn set_marker(&self, cluster: &str) -> Result<(), BlobError> {
        let put = self.objects.put(&MARKER.into(), cluster.to_owned().into()).await;
        put.map(drop).map_err(|error| self.away(&error))
    }

    /// `name` is a [`Blob::file_name`].
    pub async fn remove(&self, name: &str) -> Result<(), BlobError> {
        match self.objects.delete(&path_of(name)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.away(&error)),
        }
    }

    /// Each blob's name, and when it was written.
    pub fn list(&self) -> impl Stream<Item = Result<(String, Time), BlobError>> + Unpin {
        self.objects.list(Some(&DIRECTORY.into())).map(|found| {
            let found = found.map_err(|error| self.away(&error))?;
            let written_at = Time(found.last_modified.timestamp_millis().max(0).cast_unsigned());
            Ok((found.location.filename().unwrap_or_default().to_owned(), written_at))
        })
    }

    pub(crate) fn damaged(&self, blob: &Blob) -> BlobError {
        BlobError::Damaged { place: self.place.clone(), name: blob.file_name() }
    }
}
