//! A directory with keys in it, to load configurations from.

use std::path::PathBuf;
use std::sync::LazyLock;

use consign_cms::{Identity, KeyKind};
use consign_config::{Config, ConfigError, ConfigFile, keys};
use tempfile::TempDir;

pub static HUB: LazyLock<Identity> = LazyLock::new(|| generate("HUB"));
pub static ACME: LazyLock<Identity> = LazyLock::new(|| generate("ACME"));

pub const PARTIES: &str = r#"
[stations.hub]
as2_id = "HUB"
keys = [{ certificate = "hub.crt", private_key = "hub.key" }]
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]
"#;

fn generate(name: &str) -> Identity {
    keys::generate(name, 3650, KeyKind::Rsa2048).unwrap()
}

pub struct Site(TempDir);

impl Site {
    pub fn new() -> Self {
        let site = Self(tempfile::Builder::new().prefix("a hub ").tempdir().unwrap());
        site.save("hub", &HUB);
        site.save("acme", &ACME);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn save(&self, stem: &str, identity: &Identity) {
        self.write(&format!("{stem}.crt"), identity.certificate().x509().to_pem().unwrap());
        let key = identity.private_key().private_key_to_pem_pkcs8().unwrap();
        self.write(&format!("{stem}.key"), key);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self) -> String {
        std::fs::read_to_string(self.path("consign.toml")).unwrap()
    }

    pub fn load(&self, text: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
        self.write("consign.toml", text);
        Config::load(&self.path("consign.toml"))
    }

    pub fn open(&self) -> ConfigFile {
        ConfigFile::open(&self.path("consign.toml")).unwrap()
    }

    /// Each as `line key: message`.
    pub fn mistakes(&self, text: impl AsRef<[u8]>) -> Vec<String> {
        let problems = self.load(text).unwrap_err().problems.into_iter();
        problems.map(|it| format!("{} {}: {}", it.line.unwrap(), it.key, it.message)).collect()
    }
}
