//! Which parties are ours. OpenAS2 does not say.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::draft::free_name;
use crate::openas2::{Installation, Partnership, Party};

pub struct Sides {
    ours: BTreeSet<String>,
    /// Each AS2 ID's name in the configuration. It is the ID where that can be, so that `{from}`
    /// and `{to}` give the paths that OpenAS2 gave.
    names: BTreeMap<String, String>,
    pub because: &'static str,
}

impl Sides {
    pub fn new(installation: &Installation, wanted: &[String]) -> Result<Self> {
        let (ours, because) = match wanted {
            [] => (infer(installation)?, "inferred; if that is wrong, import again with --station"),
            _ => (look_up(installation, wanted)?, "as --station says"),
        };
        let (mut names, mut taken) = (BTreeMap::new(), BTreeSet::new());
        for party in installation.parties() {
            names.entry(party.as2_id.clone()).or_insert_with(|| {
                let name = free_name(&party.as2_id, |name| taken.contains(name));
                taken.insert(name.clone());
                name
            });
        }
        Ok(Self { ours, names, because })
    }

    pub fn is_ours(&self, party: &Party) -> bool {
        self.ours.contains(&party.as2_id)
    }

    pub fn has_several_stations(&self) -> bool {
        self.ours.len() > 1
    }

    pub fn is_outbound(&self, partnership: &Partnership) -> bool {
        self.is_ours(&partnership.sender) && !self.is_ours(&partnership.receiver)
    }

    pub fn is_inbound(&self, partnership: &Partnership) -> bool {
        !self.is_ours(&partnership.sender) && self.is_ours(&partnership.receiver)
    }

    pub fn name(&self, party: &Party) -> &String {
        &self.names[&party.as2_id]
    }
}

/// Ours are those that send from a directory, and those with a private key whose counterparts have
/// none. A private key alone says little: OpenAS2's sample holds everybody's.
fn infer(installation: &Installation) -> Result<BTreeSet<String>> {
    let has_key = |party: &Party| installation.has_private_key(party);
    let (mut ours, mut doubtful) = (BTreeSet::new(), BTreeSet::new());
    for Partnership { sender, receiver, .. } in &installation.partnerships {
        for (party, other) in [(sender, receiver), (receiver, sender)] {
            match (has_key(party), has_key(other)) {
                (true, false) => ours.insert(&party.as2_id),
                (true, true) => doubtful.insert(&party.as2_id),
                (false, _) => false,
            };
        }
    }
    let mut ours: BTreeSet<_> = ours.difference(&doubtful).map(|&id| id.clone()).collect();
    let polled = installation.pollers.iter().filter_map(|poller| poller.ids.as_ref());
    ours.extend(polled.map(|(sender, _)| sender.clone()));
    let is_ours = |party: &Party| ours.contains(&party.as2_id);
    if !installation.partnerships.iter().any(|it| is_ours(&it.sender) != is_ours(&it.receiver)) {
        bail!(
            "neither pollers nor private keys tell which side is ours; name it with --station, \
             one of: {}",
            choices(installation)
        );
    }
    Ok(ours)
}

fn look_up(installation: &Installation, wanted: &[String]) -> Result<BTreeSet<String>> {
    let find = |name: &String| {
        let by_id = installation.parties().find(|party| party.as2_id == *name);
        match by_id.or_else(|| installation.parties().find(|party| party.name == *name)) {
            Some(party) => Ok(party.as2_id.clone()),
            None => bail!("no party is called {name:?}; use one of: {}", choices(installation)),
        }
    };
    wanted.iter().map(find).collect()
}

fn choices(installation: &Installation) -> String {
    let ids: BTreeSet<_> = installation.parties().map(|party| party.as2_id.as_str()).collect();
    Vec::from_iter(ids).join(", ")
}
