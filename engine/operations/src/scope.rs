//! The one place where a caller's scope is applied.
//!
//! Each request gets [`Operations`] of its own. Its search index is narrowed, and it finds messages,
//! partners, targets and system alerts only through the methods here. What lies outside of the scope
//! gets the answer of what does not exist, and no error lists it among the choices.

use std::net::IpAddr;
use std::sync::Arc;

use consign_answers::{Principal, choices};
use consign_config::{Config, Partner};
use consign_hub::{Action, ActionRequest, ConfigEntry, SystemAlert};
use consign_model::{self as model, Facts, MessageId, SmolStr, State};
use consign_search::{Names, Scope, StateSummary};

use crate::Operations;
use crate::error::Error;

#[derive(Default, PartialEq)]
pub(crate) struct CallerScope {
    pub messages: Scope,
    /// As they are written, with their tags.
    pub partners: Option<Vec<String>>,
    mailboxes: Option<Vec<String>>,
}

impl CallerScope {
    fn of(config: &Config, caller: &Principal) -> CallerScope {
        let Principal { partners, mailboxes, .. } = caller.clone();
        let messages = match (&partners, &mailboxes) {
            (Some(partners), _) => Scope::Partners(config.partners_in_scope(partners).into()),
            (None, Some(names)) => Scope::Targets(Arc::new(names.iter().map(Into::into).collect())),
            (None, None) => Scope::All,
        };
        CallerScope { messages, partners, mailboxes }
    }

    pub fn is_all(&self) -> bool {
        self.messages.is_all()
    }

    pub fn has_partner(&self, name: &str) -> bool {
        self.messages.has_partner(name)
    }

    pub fn has_message(&self, state: &State, facts: &Facts) -> bool {
        self.is_all()
            || StateSummary::of(state).is_some_and(|it| self.messages.has_message(facts, &it))
    }

    /// For a job or a selection, by the `partners` of the one who made it.
    pub fn has_work_of(&self, partners: &Option<Vec<String>>) -> bool {
        self.is_all() || partners.is_some() && *partners == self.partners
    }

    pub fn has_mailbox(&self, name: &str) -> bool {
        self.mailboxes.as_ref().is_none_or(|own| own.iter().any(|it| it == name))
    }

    pub fn partners<'a>(&self, config: &'a Config) -> impl Iterator<Item = &'a Arc<Partner>> {
        config.partners.values().filter(|partner| self.has_partner(&partner.name))
    }

    pub fn find_partner<'a>(
        &self,
        config: &'a Config,
        name: &str,
    ) -> Result<&'a Arc<Partner>, Error> {
        config.partners.get(name).filter(|_| self.has_partner(name)).ok_or_else(|| {
            let names = choices(self.partners(config).map(|partner| &partner.name));
            Error::not_found(format_args!("there is no partner `{name}`; the choices are {names}"))
        })
    }

    /// For a new message. Each side is a station or a partner in the scope, and at least one is such a
    /// partner. Without `to`, the caller checks each receiver.
    pub fn check_parties(
        &self,
        config: &Config,
        from: &str,
        to: Option<&str>,
    ) -> Result<(), Error> {
        if self.is_all() {
            return Ok(());
        }
        let known = || config.stations.keys().chain(self.partners(config).map(|it| &it.name));
        for (side, name) in [("from", Some(from)), ("to", to)] {
            if let Some(name) = name.filter(|name| !known().any(|known| known == name)) {
                return Err(Error::no_party(side, name, known()));
            }
        }
        if !self.has_partner(from) && to.is_some_and(|to| !self.has_partner(to)) {
            return Err(Error::invalid("`from` or `to` must be one of the partners of your scope"));
        }
        Ok(())
    }
}

impl Operations {
    /// The operations for one request.
    pub fn for_caller(&self, caller: &Principal, address: IpAddr) -> Arc<Operations> {
        self.with(CallerScope::of(&self.hub.config(), caller), address)
    }

    /// For a request of someone who has not logged in. It sees no message.
    pub fn for_stranger(&self, address: IpAddr) -> Arc<Operations> {
        let messages = Scope::Partners(Arc::default());
        self.with(CallerScope { messages, partners: None, mailboxes: Some(Vec::new()) }, address)
    }

    fn with(&self, scope: CallerScope, address: IpAddr) -> Arc<Operations> {
        Arc::new(Operations {
            shared: self.shared.clone(),
            search: self.search.within(scope.messages.clone()),
            audit: self.audit.for_client(address),
            scope,
        })
    }

    /// False once the caller's scope has changed, or the partners that its tags stand for.
    pub fn still_fits(&self, caller: &Principal) -> bool {
        self.scope == CallerScope::of(&self.hub.config(), caller)
    }

    /// From the engine, not the search index. It may be an unmatched receipt.
    pub(crate) async fn record(&self, id: MessageId) -> Result<model::Message, Error> {
        let message = self.hub.message(id).await?;
        message
            .filter(|it| self.scope.has_message(&it.state, &it.facts))
            .ok_or_else(|| Error::no_message(id))
    }

    /// As [`Operations::record`], but an unmatched receipt is not a message.
    pub(crate) async fn message(&self, id: MessageId) -> Result<model::Message, Error> {
        let message = self.record(id).await?;
        message.state.status().map(|_| message).ok_or_else(|| Error::no_message(id))
    }

    pub(crate) async fn act(&self, id: MessageId, request: ActionRequest) -> Result<bool, Error> {
        if !self.scope.is_all() {
            self.message(id).await?;
        }
        if let Action::Move { to: Some(target), .. } = &request.action {
            self.check_destination(target).await?;
        }
        Ok(self.hub.act(id, request).await?)
    }

    /// The targets that a scope knows of: those that have had one of its messages, and its own.
    /// `None` without a scope.
    pub(crate) async fn known_targets(&self) -> Result<Option<Names>, Error> {
        if self.scope.is_all() {
            return Ok(None);
        }
        let mut targets = self.search.query(|index| index.used_targets()).await?;
        targets.extend(self.scope.mailboxes.iter().flatten().map(SmolStr::from));
        Ok(Some(targets))
    }

    /// For Move. Any other target may lead to another partner.
    pub(crate) async fn check_destination(&self, target: &str) -> Result<(), Error> {
        let Some(mut targets) = self.known_targets().await? else { return Ok(()) };
        let config = self.hub.config();
        let exception_target = |name| config.targets.get(name)?.exception_target.clone();
        targets.extend(Vec::from_iter(targets.iter().filter_map(exception_target)));
        match targets.contains(target) {
            true => Ok(()),
            false => Err(Error::in_field(
                "to_target",
                format_args!("names no target of your scope; the choices are {}", choices(targets)),
            )),
        }
    }

    /// Fails unless the target is a mailbox that the caller may use.
    pub(crate) fn check_mailbox(&self, target: &str) -> Result<(), Error> {
        let found = self.hub.check_mailbox(target);
        if self.scope.is_all() || found.is_ok() && self.scope.has_mailbox(target) {
            return Ok(found?);
        }
        let remedy = match &self.scope.mailboxes {
            Some(own) => format!("the choices are {}", choices(own)),
            None => "check its name".into(),
        };
        Err(Error::not_found(format_args!("there is no mailbox {target:.100}; {remedy}")))
    }

    /// A scope has only those about its partners.
    pub(crate) fn system_alerts(
        &self,
        is_wanted: impl Fn(&SystemAlert) -> bool,
    ) -> Vec<SystemAlert> {
        self.hub.system_alerts_where(|alert| {
            let is_in_scope = match &alert.entry {
                Some(ConfigEntry::Partner(name)) => self.scope.has_partner(name),
                _ => self.scope.is_all(),
            };
            is_in_scope && is_wanted(alert)
        })
    }
}
