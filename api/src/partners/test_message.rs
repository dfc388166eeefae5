//! Sending a partner a test. It goes to the AS2 sender that the routes name, and to no other target.

use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_config::{API_SOURCE, Config, TargetKind};
use consign_connectors::TEST_TIMEOUT;
use consign_log::{self as log, Content, DeliveryState, Direction, Facts, SmolStr};
use consign_runtime::{Admission, Describer, Intake, Submission};
use consign_runtime::{route_input, sender_parties};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::checks::{Check, checks, remedy};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::{Problem, choices};
use crate::values::MessageId;

const TEXT: &str = "This is a test of the AS2 connection. It holds no business data.\r\n";
const FILE_NAME: &str = "consign-test.txt";
/// Of its own, so that it holds up nothing in a sequential queue.
const GROUP: &str = "consign-test";
/// Longer than the attempt may take to connect and to be answered.
const PATIENCE: Duration = TEST_TIMEOUT.saturating_mul(2).saturating_add(Duration::from_secs(1));
const POLL: Duration = Duration::from_millis(50);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sender {
    /// The station to send as. Not needed if there is only one.
    from: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct TestReport {
    message_id: MessageId,
    checks: Vec<Check>,
    /// The error, what it waits for, or the last line of its history.
    detail: String,
    /// What to change, where the error does not say.
    remedy: Option<String>,
}

fn station<'a>(config: &'a Config, given: Option<&str>) -> Result<&'a SmolStr, Problem> {
    let mut names = config.stations.keys();
    let found = names.find(|name| given.map_or(config.stations.len() == 1, |given| *name == given));
    found.ok_or_else(|| {
        Problem::at(
            "from",
            format_args!(
                "must name a station; the choices are {}",
                choices(config.stations.keys())
            ),
        )
    })
}

/// The target that the routes would have send it to its partner.
fn sender(config: &Config, facts: &Facts) -> Result<SmolStr, Problem> {
    let routing = route_input(facts, GROUP, |input| config.route(input));
    let sends = |name: &SmolStr| match config.targets.get(name).map(|target| &target.kind) {
        Some(TargetKind::As2Sender(sender)) => *sender_parties(sender, facts).1 == facts.to,
        _ => false,
    };
    routing.targets.into_iter().map(|target| target.name).find(sends).ok_or_else(|| {
        Problem::unprocessable(format_args!(
            "no route gives {FILE_NAME} from {} to {} to an AS2 sender for that partner; add such a route",
            facts.from, facts.to
        ))
    })
}

fn submission(id: log::MessageId, from: &str, to: &str, user: &SmolStr) -> Submission {
    let mut facts = Facts::new(Direction::Outbound, API_SOURCE, from, to, id.time());
    let (mut describer, content) = (Describer::default(), Content::Held(TEXT.into()));
    describer.push(TEXT.as_bytes());
    let part = describer.finish(
        Some(FILE_NAME.into()),
        "text/plain".into(),
        content,
        &mut facts.identifiers,
    );
    (facts.parts, facts.created_by) = (vec![part], user.clone());
    let submission = Submission::new(id, facts, Intake::Accept, "made as a test of the connection");
    Submission { user: Some(user.clone()), group: Some(GROUP.into()), ..submission }
}

/// The delivery once its first attempt has a result, or as it is when patience runs out.
async fn first_result(
    app: &App,
    id: log::MessageId,
    target: &str,
) -> Result<(log::Delivery, String), Problem> {
    let started = Instant::now();
    loop {
        let log::Message { state, mut history, .. } = app.message(id).await?;
        let delivery = state.deliveries.into_iter().find(|delivery| delivery.target == target);
        let delivery = delivery
            .ok_or_else(|| Problem::unavailable("the routes have just changed; test again"))?;
        let has_result =
            delivery.state == DeliveryState::Delivered || delivery.last_error.is_some();
        if has_result || started.elapsed() > PATIENCE {
            let detail = match (&delivery.last_error, app.hub.hold(id, &delivery).await?) {
                (Some(error), _) => error.text.clone(),
                (None, Some(hold)) => format!("it waits for {hold}"),
                (None, None) => history.pop().map(|line| line.text).unwrap_or_default(),
            };
            return Ok((delivery, detail));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Sends a short text file to a partner, and reports how far it got within 25 seconds.
///
/// A test is tried once, and its failure raises no alert.
#[utoipa::path(post, path = "/partners/{name}/test", params(("name" = String, Path), Sender),
    responses((status = 200, description = "Each step's result", body = TestReport)))]
pub(crate) async fn test_partner(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<TestReport>, Problem> {
    let (Sender { from }, config) = (arguments.finish()?, app.hub.config());
    let partner = config.partners.get(name.as_str()).cloned();
    let partner =
        partner.ok_or_else(|| Problem::not_found(format_args!("there is no partner `{name}`")))?;
    let id = app.hub.new_id(None);
    let station = station(&config, from.as_deref())?;
    let submission = submission(id, station, &name, &user.name);
    let target = sender(&config, &submission.facts)?;
    let submission = Submission { test_target: Some(target.clone()), ..submission };
    if let Admission::PushedBack { queue, .. } = app.hub.admit(submission).await? {
        return Err(Problem::unavailable(format_args!(
            "the queue of {queue} is at its high_threshold"
        )));
    }
    let (delivery, detail) = first_result(&app, id, &target).await?;
    let our_id = config.stations.get(station).map_or("", |station| &station.as2_id);
    Ok(Json(TestReport {
        message_id: MessageId(id),
        checks: checks(&partner, &delivery),
        detail,
        remedy: remedy(our_id, &partner, &delivery),
    }))
}
