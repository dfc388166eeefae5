//! The keys by which partners know the server.

use consign_config::formats::{self, Format, List};
use consign_config::{Setting, define_formats};
use consign_control::{Collection, ControlError};
use consign_hub::Hub;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use russh::keys::{PrivateKey, decode_secret_key};

use crate::client::private_key;

/// All servers of a hub have the same keys, so that a source can be renamed.
const RECORD: &str = "ssh_host";

define_formats! {
    pub(super) HostKeyFiles: Vec<PrivateKey> = host_key_files, written as List<formats::Path> {};
}

fn host_key_files(setting: &Setting) -> Option<Vec<PrivateKey>> {
    let read = |file: &Setting| private_key::read(file, &formats::Path::read(file)?, None);
    Some(setting.elements().iter().filter_map(read).collect())
}

/// Makes them on first use. They are a control record, so all nodes and every backup have the same.
/// It blocks.
pub(super) fn own_keys(hub: &Hub) -> Result<Vec<PrivateKey>, ControlError> {
    let stored = hub.control().update(Collection::Keys, RECORD, |stored: &mut Vec<String>| {
        if stored.is_empty() {
            let failed = |error| ControlError(format!("cannot make a host key: {error}"));
            *stored = generate().map_err(failed)?;
        }
        Ok::<_, ControlError>(stored.clone())
    })?;
    let damaged =
        |error| ControlError(format!("the stored host key is damaged ({error}); set `host_keys`"));
    stored.iter().map(|pem| decode_secret_key(pem, None).map_err(damaged)).collect()
}

/// Many older clients know no Ed25519, so there is an ECDSA key as well.
fn generate() -> Result<Vec<String>, ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let keys = [PKey::generate_ed25519()?, PKey::from_ec_key(EcKey::generate(&curve)?)?];
    let pem = |key: &PKey<_>| Ok(String::from_utf8_lossy(&key.private_key_to_pem_pkcs8()?).into());
    keys.iter().map(pem).collect()
}
