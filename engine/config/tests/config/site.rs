//! A directory with keys in it, to load configurations from.

use std::path::PathBuf;
use std::sync::LazyLock;

use consign_cms::{Identity, KeyKind};
use consign_config::{Config, ConfigError, ConfigFile, Kinds, keys};
use serde_json::Value as Json;
use tempfile::TempDir;
use toml_edit::{Item, Value};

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

pub fn kinds() -> Kinds {
    consign_connectors::kinds()
}

pub struct Site(TempDir, Kinds);

impl Site {
    pub fn new() -> Self {
        Self::with_kinds(kinds())
    }

    pub fn with_kinds(kinds: Kinds) -> Self {
        let site = Self(tempfile::Builder::new().prefix("a hub ").tempdir().unwrap(), kinds);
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
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn text(&self) -> String {
        self.read("consign.toml")
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn load(&self, text: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
        self.write("consign.toml", text);
        let config = Config::read(&self.path("consign.toml"), &self.1)?;
        // So every file that any test loads is also held against the schema.
        assert!(self.schema_accepts(&self.text()), "the schema refuses {}", self.text());
        Ok(config)
    }

    pub fn schema_accepts(&self, text: &str) -> bool {
        let document = toml_edit::Document::parse(text).unwrap();
        let mut schemas = boon::Schemas::new();
        let mut compiler = boon::Compiler::new();
        compiler.add_resource("urn:consign", self.1.schema()).unwrap();
        let schema = compiler.compile("urn:consign", &mut schemas).unwrap();
        schemas.validate(&as_json(document.as_item()), schema).is_ok()
    }

    pub fn open(&self) -> ConfigFile {
        ConfigFile::read(&self.path("consign.toml"), &self.1).unwrap()
    }

    /// Each as `line key: message`.
    pub fn mistakes(&self, text: impl AsRef<[u8]>) -> Vec<String> {
        let problems = self.load(text).unwrap_err().problems.into_iter();
        problems.map(|it| format!("{} {}: {}", it.line.unwrap(), it.key, it.message)).collect()
    }
}

/// As an editor gives TOML to a schema: a date becomes text.
fn as_json(item: &Item) -> Json {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, as_json(item))).collect();
    }
    match item.as_value() {
        Some(Value::String(text)) => text.value().as_str().into(),
        Some(Value::Integer(number)) => (*number.value()).into(),
        Some(Value::Float(number)) => (*number.value()).into(),
        Some(Value::Boolean(flag)) => (*flag.value()).into(),
        Some(Value::Datetime(time)) => time.value().to_string().into(),
        _ => (0..).map_while(|position| item.get(position)).map(as_json).collect(),
    }
}
