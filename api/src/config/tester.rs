//! Where a message would go, and why.

use axum::Json;
use axum::extract::State;
use consign_config::{API_SOURCE, Config, RouteInput};
use consign_log::{self as log, Facts, Part, SmolStr};
use consign_runtime::{identifier, route_input};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::messages::submit::direction;
use crate::problem::Problem;
use crate::values::{Direction, MessageId};

/// Either `message_id`, or `from` and `to` with any of the rest.
#[derive(Default, PartialEq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sample {
    /// A stored message.
    message_id: Option<MessageId>,
    from: Option<String>,
    to: Option<String>,
    /// If left out, outbound when `from` is a station.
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

impl Sample {
    fn into_facts(self, config: &Config) -> Result<(Facts, SmolStr), Problem> {
        let (Some(from), Some(to), None) = (self.from, self.to, self.message_id) else {
            return Err(Problem::bad_request("give `message_id` alone, or `from` and `to`"));
        };
        let usual = direction(config, &from, &to)?;
        let source = self.source.as_deref().unwrap_or(API_SOURCE);
        let mut facts = Facts::new(
            self.direction.map_or(usual, |it| it.0),
            source,
            &from,
            &to,
            consign_runtime::now(),
        );
        facts.parts.push(Part {
            file_name: self.file_name,
            content_type: self.content_type.unwrap_or_else(|| "application/octet-stream".into()),
            content: log::Content::Held(Vec::new()),
            digest: [0; 16],
        });
        for (name, value) in [
            (identifier::DOCUMENT_TYPE, self.document_type),
            (identifier::EDI_SENDER, self.edi_sender),
            (identifier::EDI_RECEIVER, self.edi_receiver),
        ] {
            value.into_iter().for_each(|value| facts.identifiers.push(name, value));
        }
        Ok((facts, self.group.as_deref().unwrap_or(consign_config::DEFAULT_GROUP).into()))
    }
}

#[derive(Serialize, ToSchema)]
pub(crate) struct RouteTest {
    /// Empty if it would not be routed.
    targets: Vec<PlannedTarget>,
    group: String,
    /// Every route, in the order of the file.
    routes: Vec<RouteVerdict>,
}

#[derive(Serialize, ToSchema)]
struct PlannedTarget {
    name: String,
    /// The targets that must have the message first.
    follows: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct RouteVerdict {
    name: String,
    matches: bool,
    /// Each condition that the message does not meet.
    mismatches: Vec<String>,
}

fn explain(config: &Config, input: &RouteInput) -> RouteTest {
    let routing = config.route(input);
    let targets = routing.targets.into_iter().map(|target| PlannedTarget {
        name: target.name.into(),
        follows: target.follows.into_iter().map(Into::into).collect(),
    });
    let routes = config.explain(input).into_iter().map(|verdict| RouteVerdict {
        name: verdict.route.into(),
        matches: verdict.mismatches.is_empty(),
        mismatches: verdict.mismatches.iter().map(ToString::to_string).collect(),
    });
    RouteTest { targets: targets.collect(), group: routing.group.into(), routes: routes.collect() }
}

/// Shows where a message would go under the routes in force, and why. It changes nothing.
#[utoipa::path(get, path = "/route-test", params(Sample),
    responses((status = 200, description = "The verdicts", body = RouteTest)))]
pub(crate) async fn test_routes(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<RouteTest>, Problem> {
    let (sample, config) = (arguments.finish::<Sample>()?, app.hub.config());
    let (facts, group) = match sample.message_id {
        Some(id) if sample == (Sample { message_id: Some(id), ..Sample::default() }) => {
            app.message(id.0).await.map(|message| (message.facts, message.state.group))?
        }
        _ => sample.into_facts(&config)?,
    };
    Ok(Json(route_input(&facts, &group, |input| explain(&config, input))))
}
