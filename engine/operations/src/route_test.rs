//! Where a message would go, and why. It is admitted as a real one is, and not stored.

use std::sync::Arc;

use consign_answers::{Direction, MessageId, PlannedTarget, RouteTest, RouteVerdict, choices};
use consign_config::{API_SOURCE, Config, EDI_RECEIVER, Polling, RouteInput};
use consign_connector::polling::polled_submission;
use consign_edi::Receiver;
use consign_hub::split::{address_again, address_by_edi_id};
use consign_hub::{Hub, Intake, Submission, identifier, route_input, try_admission};
use consign_model as model;
use consign_model::{Facts, Part, UNKNOWN_TYPE};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::Operations;
use crate::error::Error;
use crate::validate::{direction_between, direction_from};

/// Either `message_id` alone, or a description. What the source fixes can be left out of that.
#[derive(Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RouteSample {
    /// A stored message.
    pub message_id: Option<MessageId>,
    pub from: Option<String>,
    /// `{edi_receiver}` finds the partner by `edi_receiver`.
    pub to: Option<String>,
    /// If left out, the source's. Through the API it is outbound when `from` is a station.
    pub direction: Option<Direction>,
    /// `api` if left out.
    pub source: Option<String>,
    pub file_name: Option<String>,
    pub content_type: Option<String>,
    pub group: Option<String>,
    pub document_type: Option<String>,
    pub edi_sender: Option<String>,
    /// Where it decides `to`, it may have its qualifier, as in `01:123456789`.
    pub edi_receiver: Option<String>,
    /// `test`, or `production` if left out.
    pub usage: Option<String>,
}

/// Refuses a value that the source would never give a message.
fn expect(key: &str, given: Option<&str>, source: &str, own: &str) -> Result<(), Error> {
    match given.is_none_or(|given| given == own) {
        true => Ok(()),
        false => Err(Error::in_field(key, format_args!("is always {own} for source {source}"))),
    }
}

impl RouteSample {
    fn parties(&self) -> Result<(&str, &str), Error> {
        let parties = self.from.as_deref().zip(self.to.as_deref());
        parties.ok_or_else(|| Error::malformed("give `message_id` alone, or `from` and `to`"))
    }

    /// For a source that fixes nothing, such as the API.
    fn as_described(
        &self,
        config: &Config,
        source: &str,
        id: model::MessageId,
    ) -> Result<Submission, Error> {
        let (from, to) = self.parties()?;
        let usual = match to {
            EDI_RECEIVER => direction_from(config, from)?,
            _ => direction_between(config, from, to)?,
        };
        let direction = self.direction.map_or(usual, |it| it.0);
        let facts = Facts::new(direction, source, from, to, id.time());
        let group = self.group.as_ref().map(Into::into);
        Ok(Submission { group, ..Submission::new(id, facts, Intake::Accept, Vec::new()) })
    }

    fn received(
        &self,
        config: &Config,
        source: &str,
        id: model::MessageId,
    ) -> Result<Submission, Error> {
        let (from, to) = self.parties()?;
        if !config.partners.contains_key(from) {
            return Err(Error::in_field(
                "from",
                "must be a partner, or the receiver refuses the message",
            ));
        } else if !config.stations.contains_key(to) {
            return Err(Error::in_field(
                "to",
                "must be a station, or the receiver refuses the message",
            ));
        }
        let facts = Facts::new(model::Direction::Inbound, source, from, to, id.time());
        Ok(Submission::new(id, facts, Intake::Accept, Vec::new()))
    }

    /// For a source that listens, and whose settings name the receiver of all that partners send.
    fn uploaded(
        &self,
        config: &Config,
        fixed: &RouteInput,
        source: &str,
        id: model::MessageId,
    ) -> Result<Submission, Error> {
        expect("to", self.to.as_deref(), source, fixed.to)?;
        let content_type = fixed.content_type.unwrap_or(UNKNOWN_TYPE);
        expect("content_type", self.content_type.as_deref(), source, content_type)?;
        let from = self.from.as_deref().filter(|it| config.partners.contains_key(*it));
        let needed = || {
            Error::in_field(
                "from",
                format_args!("must be a partner who logs in to source {source}"),
            )
        };
        let facts = Facts::new(
            model::Direction::Inbound,
            source,
            from.ok_or_else(needed)?,
            fixed.to,
            id.time(),
        );
        let group = fixed.group.map(Into::into);
        Ok(Submission { group, ..Submission::new(id, facts, Intake::Accept, Vec::new()) })
    }

    fn polled(
        &self,
        config: &Config,
        poller: &Polling,
        source: &str,
        id: model::MessageId,
    ) -> Result<Submission, Error> {
        expect("from", self.from.as_deref(), source, &poller.from)?;
        let to = match &poller.to {
            Some(to) => expect("to", self.to.as_deref(), source, to).map(|()| to.as_str())?,
            None => {
                let partner = self.to.as_deref().filter(|it| config.partners.contains_key(*it));
                let needed =
                    format!("must be a partner, in whose folder source {source} finds the file");
                partner.ok_or_else(|| Error::in_field("to", needed))?
            }
        };
        expect("content_type", self.content_type.as_deref(), source, poller.content_type())?;
        if self.file_name.as_ref().is_some_and(|name| !poller.takes_file(name)) {
            return Err(Error::in_field(
                "file_name",
                format_args!("is one that source {source} leaves alone"),
            ));
        }
        Ok(polled_submission(source, poller, to, id))
    }

    /// Takes the qualifier off `edi_receiver`, which the routes see without it.
    fn receiver(&mut self) -> Result<Receiver, Error> {
        let needed = || Error::in_field("edi_receiver", "is needed, since it decides the partner");
        let given = self.edi_receiver.take().ok_or_else(needed)?;
        let (qualifier, id) = given.split_once(':').unwrap_or(("", &given));
        self.edi_receiver = Some(id.trim().into());
        Ok(Receiver { qualifier: qualifier.trim().into(), id: id.trim().into() })
    }

    fn into_submission(mut self, hub: &Hub) -> Result<Submission, Error> {
        let config = hub.config();
        let id = hub.new_id(None);
        let source = self.source.as_deref().unwrap_or(API_SOURCE);
        let mut content_type = self.content_type.as_deref().unwrap_or(UNKNOWN_TYPE);
        let mut submission = match config.sources.get(source).map(|source| &source.settings) {
            None if source == API_SOURCE => self.as_described(&config, source, id)?,
            Some(settings) if settings.as2_address().is_some() => {
                self.received(&config, source, id)?
            }
            Some(settings) if settings.listens() && !settings.route_input().to.is_empty() => {
                let fixed = settings.route_input();
                content_type = fixed.content_type.unwrap_or(UNKNOWN_TYPE);
                self.uploaded(&config, &fixed, source, id)?
            }
            Some(settings) => match settings.polling() {
                Some(poller) => {
                    content_type = poller.content_type();
                    self.polled(&config, poller, source, id)?
                }
                None => self.as_described(&config, source, id)?,
            },
            None => {
                let names =
                    choices(config.sources.keys().map(|it| it.as_str()).chain([API_SOURCE]));
                return Err(Error::in_field("source", format_args!("is none of {names}")));
            }
        };
        let facts = &mut submission.facts;
        expect("direction", self.direction.map(|it| it.0.name()), source, facts.direction.name())?;
        let group = submission.group.as_deref().unwrap_or(consign_model::DEFAULT_GROUP);
        expect("group", self.group.as_deref(), source, group)?;
        let content_type = content_type.to_owned();
        if facts.to == EDI_RECEIVER {
            address_by_edi_id(&config, &mut submission, &self.receiver()?);
        }
        let facts = &mut submission.facts;
        facts.parts.push(Part {
            content_type,
            file_name: self.file_name,
            content: model::Content::InMemory(Vec::new()),
            digest: [0; 16],
        });
        if self.usage.as_deref().is_some_and(|it| !matches!(it, "test" | "production")) {
            return Err(Error::in_field("usage", "must be test or production"));
        }
        for (name, value) in [
            (identifier::DOCUMENT_TYPE, self.document_type),
            (identifier::EDI_SENDER, self.edi_sender),
            (identifier::EDI_RECEIVER, self.edi_receiver),
            (identifier::EDI_USAGE, self.usage),
        ] {
            if let Some(value) = value {
                facts.identifiers.push(name, value);
            }
        }
        Ok(submission)
    }
}

fn explain(hub: &Hub, submission: Submission) -> Result<RouteTest, Error> {
    let change = try_admission(&submission, &*hub.rules(), consign_model::Time::now());
    let model::Change { state, lines, .. } =
        change.ok_or_else(|| Error::internal("a new message was not admitted"))?;
    let name_of =
        |&index: &u16| Some(state.deliveries.get(usize::from(index))?.target()?.to_string());
    let targets = state.deliveries.iter().map(|delivery| PlannedTarget {
        name: delivery.target().map(ToString::to_string).unwrap_or_default(),
        partner: delivery.partner().map(ToString::to_string),
        follows: delivery.follows.iter().filter_map(name_of).collect(),
        error: delivery.last_error.as_ref().map(|fault| fault.to_string()),
    });
    let facts = &submission.facts;
    let config = hub.config();
    let group = submission.group.as_deref().unwrap_or(consign_model::DEFAULT_GROUP);
    let verdicts = route_input(facts, group, |input| config.explain(input));
    let routes = verdicts.into_iter().map(|verdict| RouteVerdict {
        name: verdict.route.into(),
        matches: verdict.mismatches.is_empty(),
        mismatches: verdict.mismatches.iter().map(ToString::to_string).collect(),
    });
    Ok(RouteTest {
        targets: targets.collect(),
        error: state.intake_fault().map(ToString::to_string),
        group: state.group.to_string(),
        direction: Direction(facts.direction),
        from: facts.from.to_string(),
        to: facts.to.to_string(),
        content_type: facts.content_type().map(Into::into),
        history: lines.into_iter().map(|line| line.text()).collect(),
        routes: routes.collect(),
    })
}

/// Shows where a message would go under the routes in force, and why. It changes nothing.
pub async fn test_routes(ops: &Arc<Operations>, sample: RouteSample) -> Result<RouteTest, Error> {
    let submission = match sample.message_id {
        Some(id) if sample == (RouteSample { message_id: Some(id), ..RouteSample::default() }) => {
            let model::Message { id, facts, state, .. } = ops.message(id.0).await?;
            let mut submission = Submission::new(id, facts, Intake::Accept, Vec::new());
            if let Some(fault) = state.intake_fault() {
                address_again(&ops.hub.config(), &mut submission, fault.clone());
            }
            Submission { group: Some(state.group), ..submission }
        }
        Some(_) => return Err(Error::malformed("give `message_id` alone, or `from` and `to`")),
        None => sample.into_submission(&ops.hub)?,
    };
    explain(&ops.hub, submission)
}
