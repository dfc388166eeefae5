//! `partnerships.xml`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use roxmltree::Node;

use super::leftovers::NO_COUNTERPART;
use super::substitution::substitute;
use super::{Installation, Settings, attributes, child, files};

type Partners<'a, 'text> = BTreeMap<&'a str, Node<'a, 'text>>;

pub struct Party {
    pub name: String,
    pub as2_id: String,
    /// The keystore's names for its key, then for its fallback.
    pub aliases: Vec<String>,
}

/// Each place that describes the party with one AS2 ID. Their aliases may differ.
pub struct Mentions<'a> {
    pub first: &'a Party,
    /// As a `<partner>`.
    pub declared: Vec<&'a Party>,
    /// As a `<sender>` or `<receiver>`.
    pub in_partnerships: Vec<&'a Party>,
}

/// One direction between two parties.
pub struct Partnership {
    pub sender: Party,
    pub receiver: Party,
    pub settings: Settings,
}

pub struct Poller {
    pub settings: Settings,
    /// The sender's and the receiver's, unless each file's name gives them.
    pub ids: Option<(String, String)>,
}

impl Party {
    /// How the report names it.
    pub fn place(&self) -> String {
        format!("partner {}", self.name)
    }
}

impl Partnership {
    pub fn ids(&self) -> (String, String) {
        (self.sender.as2_id.clone(), self.receiver.as2_id.clone())
    }

    /// Replaces the references to its parties.
    pub fn fill_in(&self, text: &str) -> String {
        substitute(text, |name| self.field(name))
    }

    /// Keeps the IDs as references, so that partnerships can share what the text describes.
    pub fn fill_in_all_but_ids(&self, text: &str) -> String {
        substitute(text, |name| self.field(name).filter(|_| !name.ends_with(".as2_id")))
    }

    fn field(&self, name: &str) -> Option<String> {
        let name = name.trim_start_matches("partnership.").trim_start_matches("msg.");
        let (party, field) = match name.split_once('.')? {
            ("sender", field) => (&self.sender, field),
            ("receiver", field) => (&self.receiver, field),
            _ => return None,
        };
        match field {
            "name" => Some(party.name.clone()),
            "as2_id" => Some(party.as2_id.clone()),
            _ => None,
        }
    }
}

impl Poller {
    pub(super) fn new(settings: Settings) -> Result<Self> {
        let defaults = settings.get("defaults")?.unwrap_or_default().split(',');
        let defaults = defaults.filter_map(|pair| pair.split_once('='));
        let defaults: BTreeMap<_, _> = defaults.map(|(k, v)| (k.trim(), v.trim())).collect();
        let id = |name| defaults.get(name).map(|&id| id.to_owned());
        // Any other `format` stays unread, to be reported.
        let is_from_names = settings.unread().any(|(name, fields)| {
            name == "format" && fields.is_some_and(|fields| fields.contains("as2_id"))
        });
        let ids = id("sender.as2_id").zip(id("receiver.as2_id")).filter(|_| !is_from_names);
        Ok(Self { settings, ids })
    }

    pub fn serves_only(&self, partnership: &Partnership) -> bool {
        self.ids.as_ref().is_some_and(|(sender, receiver)| {
            *sender == partnership.sender.as2_id && *receiver == partnership.receiver.as2_id
        })
    }
}

impl Installation {
    /// In the order of [`Self::parties`].
    pub fn parties_by_id(&self) -> Vec<Mentions<'_>> {
        let in_partnerships = self.partnerships.iter().flat_map(|it| [&it.sender, &it.receiver]);
        let declared = self.partners.iter().map(|party| (party, true));
        let mut positions = BTreeMap::new();
        let mut all = Vec::new();
        for (party, is_declared) in in_partnerships.map(|party| (party, false)).chain(declared) {
            let position = *positions.entry(&party.as2_id).or_insert_with(|| {
                all.push(Mentions { first: party, declared: vec![], in_partnerships: vec![] });
                all.len() - 1
            });
            match is_declared {
                true => all[position].declared.push(party),
                false => all[position].in_partnerships.push(party),
            }
        }
        all
    }

    pub(super) fn read_partnerships(
        &mut self,
        factory: Settings,
        poller_base: Option<Node<'_, '_>>,
    ) -> Result<()> {
        let Some(path) = factory.get("filename")?.map(|path| self.path(path)) else {
            bail!("{} keeps the partnerships in no file; export them as XML", factory.place);
        };
        let text = files::read_xml(&path)?;
        let document = files::parse_xml(&text, &path, "partnerships")?;
        let nodes = || document.root_element().children().filter(Node::is_element);
        let named = nodes().filter(|node| node.has_tag_name("partner"));
        let partners = named.filter_map(|node| Some((node.attribute("name")?, node))).collect();
        let mut pairs = BTreeSet::new();
        for node in nodes() {
            match node.tag_name().name() {
                "partner" => {
                    let party = self.read_party(node, &partners)?;
                    self.partners.push(party);
                }
                "partnership" => {
                    let partnership = self.read_partnership(node, &partners)?;
                    self.read_poller(node, poller_base, &partnership)?;
                    if pairs.insert(partnership.ids()) {
                        self.partnerships.push(partnership);
                    } else {
                        let why = "left out, as an earlier partnership has the same AS2 IDs";
                        self.left_out.push((partnership.settings.place, why.into()));
                    }
                }
                other => self.left_out.push((format!("<{other}>"), NO_COUNTERPART.into())),
            }
        }
        factory.tick_off(&["interval"]);
        self.others.push(factory);
        Ok(())
    }

    /// Its own attributes override those of the partner that it names.
    fn read_party(&mut self, node: Node<'_, '_>, partners: &Partners<'_, '_>) -> Result<Party> {
        let name = node.attribute("name").or(node.attribute("as2_id")).unwrap_or_default();
        let inherited = partners.get(name).into_iter().copied().flat_map(attributes);
        let written = inherited.chain(attributes(node));
        let settings = Settings::new(format!("partner {name}"), written, &self.variables);
        let aliases = [settings.get("x509_alias")?, settings.get("x509_alias_fallback")?];
        let party = Party {
            name: settings.get("name")?.unwrap_or(name).to_owned(),
            as2_id: settings.require("as2_id")?.to_owned(),
            aliases: aliases.into_iter().flatten().map(str::to_owned).collect(),
        };
        // What it inherits is reported once, for the partner.
        if !node.has_tag_name("partner") {
            let inherited = partners.get(name).into_iter().copied().flat_map(attributes);
            settings.tick_off(&Vec::from_iter(inherited.map(|(name, _)| name)));
        }
        self.others.push(settings);
        Ok(party)
    }

    fn read_partnership(
        &mut self,
        node: Node<'_, '_>,
        partners: &Partners<'_, '_>,
    ) -> Result<Partnership> {
        let place = format!("partnership {}", node.attribute("name").unwrap_or_default());
        let mut party = |role| {
            let node = child(node, role).with_context(|| format!("it has no <{role}>; add one"));
            node.and_then(|node| self.read_party(node, partners)).context(place.clone())
        };
        let (sender, receiver) = (party("sender")?, party("receiver")?);
        let mut written = Vec::new();
        for node in node.children().filter(Node::is_element) {
            match (node.tag_name().name(), node.attribute("name")) {
                ("attribute", Some(name)) => {
                    written.push((name, node.attribute("value").unwrap_or_default()));
                }
                ("sender" | "receiver" | "pollerConfig", _) => {}
                (other, _) => {
                    self.left_out.push((format!("<{other}> of {place}"), NO_COUNTERPART.into()))
                }
            }
        }
        let settings = Settings::new(place, written.into_iter(), &self.variables);
        Ok(Partnership { sender, receiver, settings })
    }

    fn read_poller(
        &mut self,
        node: Node<'_, '_>,
        base: Option<Node<'_, '_>>,
        partnership: &Partnership,
    ) -> Result<()> {
        let Some(own) = child(node, "pollerConfig") else { return Ok(()) };
        let written = base.into_iter().flat_map(attributes).chain(attributes(own));
        let place = format!("the poller of {}", partnership.settings.place);
        let mut settings = Settings::new(place, written, &self.variables);
        settings.rewrite(|text| partnership.fill_in(text));
        if settings.is("enabled", "true")? {
            self.pollers.push(Poller::new(settings)?);
        }
        Ok(())
    }
}
