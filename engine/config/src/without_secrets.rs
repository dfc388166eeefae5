//! Reading a configuration where its private keys, secret files and environment variables are not.
//!
//! None of them is read, even if it is there, so the result is the same on every machine. A
//! stand-in takes the place of each, which lets all other checks run as they always do.

use std::path::Path;
use std::sync::LazyLock;

use consign_cms::{Identity, KeyKind};

use crate::config::Config;
use crate::keys;
use crate::kinds::Kinds;
use crate::load;
use crate::problem::{ConfigError, Problem};
use crate::read::{Options, Setting};
use crate::texts::Texts;
use crate::values::Secret;

const STAND_IN: &str = "passed-over.invalid";

impl Config {
    /// As [`Config::read`], and also gives what was passed over. The result must never be run.
    pub fn read_without_secrets(
        path: &Path,
        kinds: &Kinds,
    ) -> Result<(Config, Vec<Problem>), ConfigError> {
        let texts = Texts::read(path)?;
        let options = Options { is_without_secrets: true, ..Options::default() };
        let root = load::root(&texts, path, kinds, options)?;
        let config = Config::from_root(&root, texts, kinds)?;
        Ok((config, root.reader.passed_over.take().in_file_order()))
    }
}

impl Setting {
    /// If so, a setting must [pass over](Setting::pass_over_file) a file that holds a secret.
    pub fn is_without_secrets(&self) -> bool {
        self.reader.options.is_without_secrets
    }

    /// Notes that `what` is not read, and gives the secret that stands in for it.
    pub(crate) fn pass_over(&self, what: String) -> Secret {
        self.reader.passed_over.borrow_mut().add(self.problem(what), None);
        Secret::new(STAND_IN)
    }

    /// Notes that the file is not read, and gives the secret that stands in for its content.
    pub fn pass_over_file(&self, path: &Path) -> Secret {
        self.reader.files_named.borrow_mut().insert(path.to_owned());
        self.pass_over(format!("the file {}", self.as_written_here(path)))
    }

    /// Passes over a file with a private key, and gives the key that stands in for it.
    pub(crate) fn pass_over_key(&self, path: &Path) -> Option<Identity> {
        static KEY: LazyLock<Result<Identity, String>> = LazyLock::new(|| {
            keys::generate(STAND_IN, keys::VALIDITY_DAYS_DEFAULT, KeyKind::Rsa2048)
                .map_err(|error| format!("cannot be passed over: {error}"))
        });
        self.pass_over_file(path);
        self.accept(KEY.as_ref()).cloned()
    }

    pub(crate) fn is_stand_in(&self, secret: &Secret) -> bool {
        self.is_without_secrets() && secret.expose() == STAND_IN
    }
}
