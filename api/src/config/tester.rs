//! Where a message would go, and why. It is admitted as a real one is, and not stored.

use axum::Json;
use axum::extract::State;
use consign_config::{API_SOURCE, Config, FilePoller, SourceKind};
use consign_connectors::{UNKNOWN_TYPE, polled_content_type, polled_submission};
use consign_log::{self as log, Facts, Part};
use consign_runtime::{Hub, Intake, Submission, identifier, route_input, try_admission};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::messages::detail::unless_empty;
use crate::messages::submit::direction;
use crate::problem::{Problem, choices};
use crate::values::{Direction, MessageId};

/// Either `message_id` alone, or a description. What the source fixes can be left out of that.
#[derive(Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sample {
    /// A stored message.
    message_id: Option<MessageId>,
    from: Option<String>,
    to: Option<String>,
    /// If left out, the source's. Through the API it is outbound when `from` is a station.
    direction: Option<Direction>,
    /// `api` if left out.
    source: Option<String>,
    file_name: Option<String>,
    content_type: Option<String>,
    group: Option<String>,
    document_type: Option<String>,
    edi_sender: Option<String>,
    edi_receiver: Option<String>,
}

/// Refuses a value that the source would never give a message.
fn expect(key: &str, given: Option<&str>, source: &str, own: &str) -> Result<(), Problem> {
    match given.is_none_or(|given| given == own) {
        true => Ok(()),
        false => Err(Problem::at(key, format_args!("is always {own} for source {source}"))),
    }
}

impl Sample {
    fn parties(&self) -> Result<(&str, &str), Problem> {
        let parties = self.from.as_deref().zip(self.to.as_deref());
        parties.ok_or_else(|| Problem::bad_request("give `message_id` alone, or `from` and `to`"))
    }

    fn posted(&self, config: &Config, id: log::MessageId) -> Result<Submission, Problem> {
        let (from, to) = self.parties()?;
        let usual = direction(config, from, to)?;
        let direction = self.direction.map_or(usual, |it| it.0);
        let facts = Facts::new(direction, API_SOURCE, from, to, id.time());
        let group = self.group.as_ref().map(Into::into);
        Ok(Submission { group, ..Submission::new(id, facts, Intake::Accept, "") })
    }

    fn received(
        &self,
        config: &Config,
        source: &str,
        id: log::MessageId,
    ) -> Result<Submission, Problem> {
        let (from, to) = self.parties()?;
        if !config.partners.contains_key(from) {
            return Err(Problem::at(
                "from",
                "must be a partner, or the receiver refuses the message",
            ));
        } else if !config.stations.contains_key(to) {
            return Err(Problem::at(
                "to",
                "must be a station, or the receiver refuses the message",
            ));
        }
        let facts = Facts::new(log::Direction::Inbound, source, from, to, id.time());
        Ok(Submission::new(id, facts, Intake::Accept, ""))
    }

    fn polled(
        &self,
        poller: &FilePoller,
        source: &str,
        id: log::MessageId,
    ) -> Result<Submission, Problem> {
        expect("from", self.from.as_deref(), source, &poller.from)?;
        expect("to", self.to.as_deref(), source, &poller.to)?;
        expect("content_type", self.content_type.as_deref(), source, polled_content_type(poller))?;
        if self.file_name.as_ref().is_some_and(|name| !poller.takes(name)) {
            return Err(Problem::at(
                "file_name",
                format_args!("is one that source {source} leaves alone"),
            ));
        }
        Ok(polled_submission(source, poller, id))
    }

    fn into_submission(self, hub: &Hub) -> Result<Submission, Problem> {
        let (config, id) = (hub.config(), hub.new_id(None));
        let source = self.source.as_deref().unwrap_or(API_SOURCE);
        let mut content_type = self.content_type.as_deref().unwrap_or(UNKNOWN_TYPE);
        let mut submission = match config.sources.get(source).map(|source| &source.kind) {
            None if source == API_SOURCE => self.posted(&config, id)?,
            Some(SourceKind::As2Receiver(_)) => self.received(&config, source, id)?,
            Some(SourceKind::FilePoller(poller)) => {
                content_type = polled_content_type(poller);
                self.polled(poller, source, id)?
            }
            None => {
                let names =
                    choices(config.sources.keys().map(|it| it.as_str()).chain([API_SOURCE]));
                return Err(Problem::at("source", format_args!("is none of {names}")));
            }
        };
        let facts = &mut submission.facts;
        expect("direction", self.direction.map(|it| it.0.name()), source, facts.direction.name())?;
        let group = submission.group.as_deref().unwrap_or(consign_config::DEFAULT_GROUP);
        expect("group", self.group.as_deref(), source, group)?;
        facts.parts.push(Part {
            content_type: content_type.into(),
            file_name: self.file_name,
            content: log::Content::Held(Vec::new()),
            digest: [0; 16],
        });
        for (name, value) in [
            (identifier::DOCUMENT_TYPE, self.document_type),
            (identifier::EDI_SENDER, self.edi_sender),
            (identifier::EDI_RECEIVER, self.edi_receiver),
        ] {
            if let Some(value) = value {
                facts.identifiers.push(name, value);
            }
        }
        Ok(submission)
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RouteTest {
    /// Empty if it would not be routed.
    targets: Vec<PlannedTarget>,
    group: String,
    /// This and the next three: the message as the routes saw it.
    direction: Direction,
    from: String,
    to: String,
    content_type: Option<String>,
    /// What its history would say of the routing.
    history: Vec<String>,
    /// Every route, in the order of the file.
    routes: Vec<RouteVerdict>,
}

#[derive(Serialize, ToSchema)]
struct PlannedTarget {
    name: String,
    /// Null unless it goes to an AS2 partner.
    partner: Option<String>,
    /// The targets that must have the message first.
    follows: Vec<String>,
    /// Why the delivery would fail at once.
    error: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct RouteVerdict {
    name: String,
    matches: bool,
    /// Each condition that the message does not meet.
    mismatches: Vec<String>,
}

fn explain(hub: &Hub, mut submission: Submission) -> Result<RouteTest, Problem> {
    submission.lines.clear();
    let change = try_admission(&submission, &*hub.rules(), consign_runtime::now());
    let log::Change { state, lines, .. } =
        change.ok_or_else(|| Problem::internal("a new message was not admitted"))?;
    let name_of = |&index: &u16| Some(state.deliveries.get(usize::from(index))?.target.to_string());
    let targets = state.deliveries.iter().map(|delivery| PlannedTarget {
        name: delivery.target.to_string(),
        partner: unless_empty(&delivery.partner),
        follows: delivery.follows.iter().filter_map(name_of).collect(),
        error: delivery.last_error.as_ref().map(|fault| fault.text.clone()),
    });
    let (facts, config) = (&submission.facts, hub.config());
    let group = submission.group.as_deref().unwrap_or(consign_config::DEFAULT_GROUP);
    let verdicts = route_input(facts, group, |input| config.explain(input));
    let routes = verdicts.into_iter().map(|verdict| RouteVerdict {
        name: verdict.route.into(),
        matches: verdict.mismatches.is_empty(),
        mismatches: verdict.mismatches.iter().map(ToString::to_string).collect(),
    });
    Ok(RouteTest {
        targets: targets.collect(),
        group: state.group.to_string(),
        direction: Direction(facts.direction),
        from: facts.from.to_string(),
        to: facts.to.to_string(),
        content_type: facts.content_type().map(Into::into),
        history: lines.into_iter().map(|line| line.text).collect(),
        routes: routes.collect(),
    })
}

/// Shows where a message would go under the routes in force, and why. It changes nothing.
#[utoipa::path(get, path = "/route-test", params(Sample),
    responses((status = 200, description = "The verdicts", body = RouteTest)))]
pub(crate) async fn test_routes(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<RouteTest>, Problem> {
    let sample: Sample = arguments.finish()?;
    let submission = match sample.message_id {
        Some(id) if sample == (Sample { message_id: Some(id), ..Sample::default() }) => {
            let log::Message { id, facts, state, .. } = app.message(id.0).await?;
            Submission {
                group: Some(state.group),
                ..Submission::new(id, facts, Intake::Accept, "")
            }
        }
        Some(_) => return Err(Problem::bad_request("give `message_id` alone, or `from` and `to`")),
        None => sample.into_submission(&app.hub)?,
    };
    explain(&app.hub, submission).map(Json)
}
