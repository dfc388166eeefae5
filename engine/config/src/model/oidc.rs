//! `[api.oidc]`: single sign-on, and what the provider's groups give.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use openssl::x509::X509;
use schemars::JsonSchema;
use serde::Deserialize;
use smol_str::SmolStr;
use url::Url;

use crate::config::Config;
use crate::formats::{self, Format, List, Text};
use crate::read::Setting;
use crate::values::{Endpoint, Secret, is_loopback};
use crate::{define_formats, suggest};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Oidc {
    /// The provider's issuer URL, exactly as its ID tokens have it.
    #[serde(with = "Issuer")]
    #[schemars(example = &"https://login.example.com")]
    pub issuer: String,
    /// That of this hub at the provider.
    #[serde(with = "Text")]
    #[schemars(title = "Client ID", example = &"consign")]
    pub client_id: SmolStr,
    /// Leave it out for a public client.
    #[serde(default, with = "formats::Password")]
    pub client_secret: Option<Secret>,
    /// The provider's groups that give each role. A user in none of them is not let in.
    pub roles: GroupsByRole,
    /// Limits a group of `roles` to these partners, each by its name or as tag:NAME.
    #[serde(default, with = "PartnersByGroup")]
    pub partners: BTreeMap<SmolStr, Vec<String>>,
    /// The claim that lists a user's groups. Dots lead into an object.
    #[serde(with = "Text")]
    #[schemars(extend("default" = "groups"))]
    pub groups_claim: SmolStr,
    /// What to ask the provider for, beside openid, profile and email.
    #[serde(default, with = "List::<Text>")]
    pub request_scopes: Vec<SmolStr>,
    /// How long a login lasts, and so how long a change at the provider may go unnoticed.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "8h"))]
    pub session_length: Duration,
    /// The authorities of the provider's certificate, in place of the system's.
    #[serde(default, with = "formats::Authorities")]
    #[schemars(title = "Trusted certificate files")]
    pub ca: Vec<X509>,
    /// For the hub's own requests to the provider.
    #[serde(default, with = "formats::Proxy")]
    pub proxy: Option<Endpoint>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct GroupsByRole {
    /// These groups' members may also change the configuration and the users.
    #[serde(default, with = "List::<Text>")]
    admin: Vec<SmolStr>,
    /// These groups' members may also act on messages.
    #[serde(default, with = "List::<Text>")]
    operator: Vec<SmolStr>,
    /// These groups' members may read.
    #[serde(default, with = "List::<Text>")]
    viewer: Vec<SmolStr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GroupRole {
    Admin,
    Operator,
    Viewer,
}

define_formats! {
    pub(super) OidcTable: Oidc = oidc, written as Oidc {};
    Issuer: String = issuer, written as String {};
    PartnersByGroup: BTreeMap<SmolStr, Vec<String>> = partners_by_group,
        written as BTreeMap<String, List<Text>> {};
}

/// Whether a login's secrets may go there: it has TLS, or is on this machine.
pub fn is_fit_for_login(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
}

/// It stays text, since a final slash makes another issuer.
fn issuer(setting: &Setting) -> Option<String> {
    let text = setting.text()?;
    match Url::parse(&text).ok().filter(is_fit_for_login) {
        Some(url) if url.path().contains("/.well-known/") => setting
            .refuse("is the address of the provider's metadata; give the `issuer` named there"),
        Some(_) => Some(text.into()),
        None => setting.refuse("must be a URL that starts with https://, except on loopback"),
    }
}

fn partners_by_group(table: &Setting) -> Option<BTreeMap<SmolStr, Vec<String>>> {
    if !table.is_table() {
        return table.mistyped("a table such as { retail-team = [\"tag:retail\"] }");
    }
    let of_group = |(group, list): (&str, Setting)| {
        if list.elements().is_empty() {
            return list.refuse("is empty; list partners, or take the group out of `roles`");
        }
        Some((group.into(), List::<Text>::read(&list)?.into_iter().map(String::from).collect()))
    };
    Some(table.entries().filter_map(of_group).collect())
}

fn oidc(table: &Setting) -> Option<Oidc> {
    let oidc: Oidc = table.read()?;
    let groups: BTreeSet<_> = oidc.listed_groups().map(SmolStr::as_str).collect();
    if groups.is_empty() {
        table.at("roles").error("lets nobody in; write it as { admin = [\"edi-admins\"] }");
    }
    for group in oidc.partners.keys() {
        let setting = table.at("partners").at(group);
        if oidc.roles.admin.contains(group) {
            setting.error("is a group of admins, who cannot be limited; give it another role");
        } else if !groups.contains(group.as_str()) {
            // The group that was meant would otherwise see every partner.
            let remedy = suggest::remedy(group, groups.iter().copied());
            setting.error(format!("is not a group in `roles`; {remedy}"));
        }
    }
    Some(oidc)
}

pub(crate) fn check_group_scopes(config: &Config, root: &Setting) {
    for (group, entries) in config.api.oidc.iter().flat_map(|oidc| &oidc.partners) {
        let setting = root.at("api").at("oidc").at("partners").at(group);
        entries.iter().for_each(|entry| _ = setting.accept(config.check_scope_entry(entry)));
    }
}

impl Oidc {
    fn by_role(&self) -> [(GroupRole, &[SmolStr]); 3] {
        let GroupsByRole { admin, operator, viewer } = &self.roles;
        [(GroupRole::Admin, admin), (GroupRole::Operator, operator), (GroupRole::Viewer, viewer)]
    }

    pub fn listed_groups(&self) -> impl Iterator<Item = &SmolStr> {
        self.by_role().into_iter().flat_map(|(_, groups)| groups)
    }

    /// The highest role that these groups give, and the partners that it is limited to, if it is.
    /// Only the groups that give this role count for that, so the role of one group never comes
    /// together with the partners of another.
    pub fn grant(&self, groups: &[String]) -> Option<(GroupRole, Option<Vec<String>>)> {
        self.by_role().into_iter().find_map(|(role, listed)| {
            let own = listed.iter().filter(|listed| groups.iter().any(|group| group == *listed));
            let limits = Vec::from_iter(own.map(|group| self.partners.get(group)));
            let is_member = !limits.is_empty();
            let partners = limits.into_iter().collect::<Option<Vec<_>>>().map(|lists| {
                BTreeSet::from_iter(lists.into_iter().flatten().cloned()).into_iter().collect()
            });
            is_member.then_some((role, partners))
        })
    }
}
