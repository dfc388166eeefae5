//! A partner's `ssh_keys`.

use ssh_key::public::KeyData;

use crate::define_formats;
use crate::formats::{self, Format, List};
use crate::keys::{KEY_FILE_BYTES_MAX, KeyFileError, ssh_public_keys};
use crate::read::Setting;

define_formats! {
    pub(super) SshKeyFiles: Vec<KeyData> = ssh_keys, written as List<formats::Path> {};
}

fn ssh_keys(setting: &Setting) -> Option<Vec<KeyData>> {
    Some(setting.elements().iter().filter_map(keys_in_file).flatten().collect())
}

fn keys_in_file(setting: &Setting) -> Option<Vec<KeyData>> {
    if setting.text()?.contains(" AAAA") {
        return setting.refuse("is a key; save it in a file, and name that file here");
    }
    let path = formats::Path::read(setting)?;
    let content = setting.read_file(&path, KEY_FILE_BYTES_MAX);
    let content = content.map_err(|error| KeyFileError::from(error).to_string());
    let keys = content.and_then(|content| ssh_public_keys(&content));
    setting.accept(keys.map_err(|error| format!("{} {error}", path.display())))
}
