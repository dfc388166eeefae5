//! A cluster's configuration as the control store holds it.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use consign_config::{Config, FileLookup, Kinds, StoredFile, StoredFiles, Texts, keys};
use consign_control::{Collection, Control, ControlError, ONLY};
use consign_model::Time;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::SharedConfigError;

/// Of the uploads that the text does not name. Beyond this, the oldest go.
const UNNAMED_BYTES_MAX: usize = 16 << 20;
const EARLIER_TEXTS_MAX: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// Rises with each change of the text or of a file that it names, and not with an upload. It is
    /// 0 while nothing is stored.
    pub version: u64,
    /// When this version was read, in milliseconds since the Unix epoch.
    read_at: u64,
    text: String,
    #[serde(default)]
    included: BTreeMap<String, String>,
    /// Where relative paths start.
    pub directory: PathBuf,
    files: BTreeMap<PathBuf, File>,
    /// Their hashes, oldest first.
    earlier_texts: VecDeque<String>,
}

#[derive(Serialize, Deserialize)]
struct File {
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    content: Vec<u8>,
    stored_at: u64,
    /// The path has had another content before.
    is_replacement: bool,
    is_named: bool,
}

fn to_base64<S: Serializer>(content: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(content))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

fn hash(texts: &Texts) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(texts.main.as_bytes());
    for part in texts.included.iter().flat_map(|(name, text)| [name, text]) {
        // UTF-8 never has this byte.
        hasher.update(&[0xFF]).update(part.as_bytes());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

impl Record {
    pub fn read(control: &Control) -> Result<Option<Record>, ControlError> {
        control.get(Collection::Configuration, ONLY)
    }

    /// Makes it hold `config` and the `named` files. Says whether that is a new version.
    pub fn replace(&mut self, config: &Config, named: BTreeMap<PathBuf, Vec<u8>>) -> bool {
        let is_stored = |(path, content): (&PathBuf, &Vec<u8>)| {
            self.files.get(path).is_some_and(|file| file.content == *content)
        };
        if self.version > 0 && self.has_texts_of(config) && named.iter().all(is_stored) {
            return false;
        }
        self.version += 1;
        self.read_at = Time::from(config.read_at).0;
        self.earlier_texts.push_back(hash(&self.texts()));
        self.earlier_texts.drain(..self.earlier_texts.len().saturating_sub(EARLIER_TEXTS_MAX));
        self.text.clone_from(&config.texts().main);
        self.included.clone_from(&config.texts().included);
        config.directory().clone_into(&mut self.directory);
        self.files.retain(|path, file| {
            file.is_named = false;
            named.contains_key(path) || keys::is_upload(config.directory(), path)
        });
        for (path, content) in named {
            self.put(path, content).is_named = true;
        }
        self.drop_oldest_unnamed();
        true
    }

    pub fn add_upload(&mut self, path: PathBuf, content: Vec<u8>) {
        if !self.files.contains_key(&path) {
            self.put(path, content);
            self.drop_oldest_unnamed();
        }
    }

    fn put(&mut self, path: PathBuf, content: Vec<u8>) -> &mut File {
        let stored_at = Time::now().0;
        let file = match self.files.remove(&path) {
            Some(old) if old.content == content => old,
            old => File { content, stored_at, is_replacement: old.is_some(), is_named: false },
        };
        self.files.entry(path).or_insert(file)
    }

    fn drop_oldest_unnamed(&mut self) {
        let mut unnamed: Vec<_> = self.files.iter().filter(|(_, file)| !file.is_named).collect();
        unnamed.sort_by_key(|(_, file)| std::cmp::Reverse(file.stored_at));
        let mut bytes = 0;
        let is_within_limit = |(_, file): &(_, &File)| {
            bytes += file.content.len();
            bytes <= UNNAMED_BYTES_MAX
        };
        let excess = unnamed.into_iter().skip_while(is_within_limit);
        for path in excess.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.files.remove(&path);
        }
    }

    /// Tells a copy that is merely outdated from one that a person has edited.
    pub fn has_had_texts(&self, texts: &Texts) -> bool {
        self.earlier_texts.contains(&hash(texts))
    }

    pub fn has_texts_of(&self, config: &Config) -> bool {
        self.text == config.texts().main && self.included == config.texts().included
    }

    pub fn texts(&self) -> Texts {
        Texts { main: self.text.clone(), included: self.included.clone() }
    }

    pub fn stored_files(&self) -> Arc<StoredFiles> {
        let stored = |(path, file): (&PathBuf, &File)| {
            let replaced_at = file.is_replacement.then(|| Time(file.stored_at).timestamp());
            (path.clone(), StoredFile { content: file.content.clone(), replaced_at })
        };
        let files = self.files.iter().map(stored).collect();
        Arc::new(StoredFiles { directory: self.directory.clone(), files })
    }

    /// Problems name `copy_path`, which is not read.
    pub fn to_config(&self, kinds: &Kinds, copy_path: &Path) -> Result<Config, SharedConfigError> {
        let kinds = kinds.with_stored_files(self.stored_files(), FileLookup::StoredOnly);
        let mut config = Config::from_texts(self.texts(), copy_path, &kinds)
            .map_err(SharedConfigError::Unusable)?;
        config.read_at = Time(self.read_at).timestamp();
        config.stored_version = self.version;
        Ok(config)
    }
}
