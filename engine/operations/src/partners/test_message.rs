//! Sending a partner a test. It goes to the AS2 sender that the routes name, and to no other target.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_answers::{MessageId, Principal, TestReport, choices};
use consign_config::{API_SOURCE, Config};
use consign_connector_as2::TEST_TIMEOUT;
use consign_hub::{Admission, Describer, Intake, Submission, route_input, sender_parties};
use consign_model as model;
use consign_model::{Content, DeliveryState, Direction, Facts, SmolStr};

use super::checks::{test_checks, test_remedy};
use super::pause::describe_pause;
use crate::Operations;
use crate::error::Error;

const TEXT: &str = "This is a test of the AS2 connection. It holds no business data.\r\n";
const FILE_NAME: &str = "consign-test.txt";
/// A group of its own, so that it holds up nothing in a sequential queue.
const GROUP: &str = "consign-test";
/// Longer than the attempt may take to connect and to be answered.
const RESULT_TIMEOUT: Duration =
    TEST_TIMEOUT.saturating_mul(2).saturating_add(Duration::from_secs(1));
const POLL: Duration = Duration::from_millis(50);

fn station<'a>(config: &'a Config, given: Option<&str>) -> Result<&'a SmolStr, Error> {
    let mut names = config.stations.keys();
    let found = names.find(|name| given.map_or(config.stations.len() == 1, |given| *name == given));
    found.ok_or_else(|| {
        Error::in_field(
            "from",
            format_args!(
                "must name a station; the choices are {}",
                choices(config.stations.keys())
            ),
        )
    })
}

/// The AS2 sender to which the routes would give this message.
fn sender(config: &Config, facts: &Facts) -> Result<SmolStr, Error> {
    let routing = route_input(facts, GROUP, |input| config.route(input));
    let sends = |name: &SmolStr| {
        let sender = config.targets.get(name).and_then(|target| target.settings.as2_overrides());
        sender.is_some_and(|sender| *sender_parties(sender, facts).1 == facts.to)
    };
    routing.targets.into_iter().map(|target| target.name).find(sends).ok_or_else(|| {
        Error::invalid(format_args!(
            "no route gives {FILE_NAME} from {} to {} to an AS2 sender for that partner; add such a route",
            facts.from, facts.to
        ))
    })
}

fn submission(id: model::MessageId, from: &str, to: &str, user: &SmolStr) -> Submission {
    let mut facts = Facts::new(Direction::Outbound, API_SOURCE, from, to, id.time());
    let mut describer = Describer::default();
    let content = Content::InMemory(TEXT.into());
    describer.push(TEXT.as_bytes());
    let part = describer.finish(
        Some(FILE_NAME.into()),
        "text/plain".into(),
        content,
        &mut facts.identifiers,
    );
    facts.parts = vec![part];
    facts.created_by = user.clone();
    let events = vec![model::Event::received("made as a test of the connection")];
    let submission = Submission::new(id, facts, Intake::Accept, events);
    Submission { user: Some(user.clone()), group: Some(GROUP.into()), ..submission }
}

/// The delivery once its first attempt has a result, or as it is after the timeout.
async fn first_result(
    ops: &Operations,
    id: model::MessageId,
    target: &str,
) -> Result<(model::Delivery, String), Error> {
    let started = Instant::now();
    loop {
        let model::Message { state, mut history, .. } = ops.message(id).await?;
        let delivery = state.deliveries.into_iter().find(|delivery| delivery.queue.is_of(target));
        let delivery = delivery
            .ok_or_else(|| Error::unavailable("the routes have just changed; test again"))?;
        let has_result =
            delivery.state == DeliveryState::Delivered || delivery.last_error.is_some();
        if has_result || started.elapsed() > RESULT_TIMEOUT {
            let detail = match (&delivery.last_error, ops.hub.wait_reason(id, &delivery).await?) {
                (Some(error), _) => error.to_string(),
                (None, Some(reason)) => format!("it waits for {reason}"),
                (None, None) => history.pop().map(|line| line.text()).unwrap_or_default(),
            };
            return Ok((delivery, detail));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Sends a short text file to a partner, and reports how far it got within 25 seconds.
pub async fn test_partner(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    from: Option<String>,
) -> Result<TestReport, Error> {
    let config = ops.hub.config();
    let partner = ops.scope.find_partner(&config, &name)?;
    // The test would wait for the pause, and then go when nobody expects it.
    if let Some(pause) = ops.hub.rules().paused_partners().get(&name) {
        return Err(Error::conflict(format_args!(
            "partner {name} is {}, so no test is sent; resume it first, or run a diagnosis, which \
             sends no document",
            describe_pause(pause)
        )));
    }
    let id = ops.hub.new_id(None);
    let station = station(&config, from.as_deref())?;
    let submission = submission(id, station, &name, &user.name);
    let target = sender(&config, &submission.facts)?;
    let submission = Submission { test_target: Some(target.clone()), ..submission };
    if let Admission::PushedBack { queue, .. } = ops.hub.admit(submission).await? {
        return Err(Error::unavailable(format_args!(
            "the queue of {queue} is at its high_threshold"
        )));
    }
    let (delivery, detail) = first_result(ops, id, &target).await?;
    let our_id = config.stations.get(station).map_or("", |station| &station.as2_id);
    Ok(TestReport {
        message_id: MessageId(id),
        checks: test_checks(partner, &delivery),
        detail,
        remedy: test_remedy(our_id, partner, &delivery),
    })
}
