//! An OpenAS2 installation as it is on disk.

mod files;
mod keystore;
mod leftovers;
mod partnerships;
mod settings;
mod start_scripts;
mod substitution;

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use roxmltree::Node;

pub use keystore::{Keystore, KeystoreEntry};
pub use partnerships::{Mentions, Partnership, Party, Poller};
pub use settings::Settings;
pub use substitution::{is_template, translate};

use crate::ImportReport;
use substitution::Variables;

#[derive(Default)]
pub struct Installation {
    variables: Variables,
    pub keystore: Keystore,
    pub trust_stores: Vec<Settings>,
    pub processor: Settings,
    modules: Vec<Settings>,
    pub pollers: Vec<Poller>,
    /// One for each pair of AS2 IDs and direction.
    pub partnerships: Vec<Partnership>,
    partners: Vec<Party>,
    /// Elements of which at most some attributes are carried over.
    others: Vec<Settings>,
    /// Elements that are left out whole, each with the reason.
    left_out: Vec<(String, String)>,
}

impl Installation {
    pub fn read(path: &Path, properties: Option<&Path>) -> Result<Self> {
        let path = find_configuration(path)?;
        let text = files::read_xml(&path)?;
        let document = files::parse_xml(&text, &path, "openas2")?;
        let root = document.root_element();
        let variables = Variables::read(root, &path, properties)?;
        let mut installation = Self { variables, ..Self::default() };
        let mut has_partnerships = false;
        for node in root.children().filter(Node::is_element) {
            has_partnerships |= installation.read_section(node)?;
        }
        if !has_partnerships {
            bail!("{} has no <partnerships>; name OpenAS2's config.xml", path.display());
        }
        Ok(installation)
    }

    /// Says whether it held the partnerships.
    fn read_section(&mut self, node: Node<'_, '_>) -> Result<bool> {
        let name = node.tag_name().name();
        if matches!(name, "properties" | "pollerConfigBase") {
            return Ok(false);
        }
        let Some(settings) = self.enabled(node)? else { return Ok(false) };
        match name {
            "certificates" if settings.is("identifier", "ssl_trust_certs")? => {
                self.trust_stores.push(settings);
            }
            "certificates" => {
                let password = settings.require("password")?;
                self.keystore = self.open_keystore(settings.require("filename")?, password)?;
                settings.tick_off(&["interval"]);
                self.others.push(settings);
            }
            "processor" => {
                self.processor = settings;
                self.read_modules(node)?;
            }
            "commandProcessors" => self.read_modules(node)?,
            "partnerships" => {
                let base = node.parent().and_then(|root| child(root, "pollerConfigBase"));
                self.read_partnerships(settings, base)?;
                return Ok(true);
            }
            // It lists the commands of OpenAS2's own console, which has its own entry.
            "commands" => {}
            _ => self.left_out.push((settings.place, leftovers::NO_COUNTERPART.into())),
        }
        Ok(false)
    }

    fn read_modules(&mut self, parent: Node<'_, '_>) -> Result<()> {
        for node in parent.children().filter(Node::is_element) {
            match self.enabled(node)? {
                Some(module) if module.class() == "AS2DirectoryPollingModule" => {
                    self.pollers.push(Poller::new(module)?);
                }
                module => self.modules.extend(module),
            }
        }
        Ok(())
    }

    fn enabled(&self, node: Node<'_, '_>) -> Result<Option<Settings>> {
        let class = node.attribute("classname").and_then(|name| name.rsplit('.').next());
        let place = class.map_or_else(|| format!("<{}>", node.tag_name().name()), str::to_owned);
        let settings = Settings::new(place, attributes(node), &self.variables);
        let is_enabled = settings.get("enabled")?.is_none_or(|it| it.eq_ignore_ascii_case("true"));
        Ok(is_enabled.then_some(settings))
    }

    /// The enabled ones of a Java class, named without its package.
    pub fn modules(&self, class: &'static str) -> impl Iterator<Item = &Settings> {
        self.modules.iter().filter(move |module| module.class() == class)
    }

    /// With repeats. Those of partnerships come first, as they may override a partner's attributes.
    pub fn parties(&self) -> impl Iterator<Item = &Party> {
        self.partnerships.iter().flat_map(|it| [&it.sender, &it.receiver]).chain(&self.partners)
    }

    /// The entry that OpenAS2 signs with or encrypts to, as opposed to the fallback.
    pub fn main_entry(&self, party: &Party) -> Option<&KeystoreEntry> {
        self.keystore.get(party.aliases.first()?)
    }

    pub fn has_private_key(&self, party: &Party) -> bool {
        let mut entries = party.aliases.iter().filter_map(|alias| self.keystore.get(alias));
        entries.any(|entry| entry.key.is_some())
    }

    pub fn property(&self, name: &str) -> Result<Option<String>> {
        self.variables.property(name).with_context(|| format!("property `{name}`"))
    }

    pub fn setting_or_property(&self, settings: &Settings, name: &str) -> Result<Option<String>> {
        let general = self.property(name);
        settings.get(name)?.map_or(general, |own| Ok(Some(own.to_owned())))
    }

    pub fn open_keystore(&self, path: &str, password: &str) -> Result<Keystore> {
        Keystore::read(&self.path(path), password)
    }

    pub fn directory(&self, path: &str, place: &str, report: &mut ImportReport) -> String {
        if path.contains('\\') || path.get(1..3) == Some(":/") {
            report.note(place, format!("{path} is a Windows path; correct the `directory`"));
        }
        self.path(path).to_string_lossy().into_owned()
    }

    /// OpenAS2 runs in `bin`. `..` is resolved so that the path outlives the installation.
    fn path(&self, text: &str) -> PathBuf {
        let mut path = PathBuf::new();
        for component in self.variables.home.join("../bin").join(text).components() {
            match component {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        path
    }
}

fn find_configuration(path: &Path) -> Result<PathBuf> {
    let candidates = [path.into(), path.join("config.xml"), path.join("config/config.xml")];
    let Some(found) = candidates.iter().find(|candidate| candidate.is_file()) else {
        bail!("there is no config.xml in {}; name OpenAS2's directory", path.display());
    };
    Ok(found.canonicalize()?)
}

fn child<'a, 'text>(parent: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    parent.children().find(|node| node.has_tag_name(name))
}

fn attributes<'a>(node: Node<'a, '_>) -> impl Iterator<Item = (&'a str, &'a str)> {
    node.attributes().map(|attribute| (attribute.name(), attribute.value()))
}
