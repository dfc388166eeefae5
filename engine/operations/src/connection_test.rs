//! Testing the connection of a source or target, and accepting what the test offers.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{
    ConfigTable, ConnectionCheck, ConnectionResult, ConnectionTestReport, Offer, Principal,
};
use consign_config::{
    Config, ConnectionReport, ConnectionStep, ConnectionTest, Section, StepResult,
};
use consign_hub::{HubError, ServiceRole};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::Operations;
use crate::config::ChangeRequest;
use crate::error::Error;

const TESTS_MAX: usize = 16;
/// Below the minute after which many proxies give up on a request.
const TEST_TIME_MAX: Duration = Duration::from_secs(50);

static TESTS: Semaphore = Semaphore::const_new(TESTS_MAX);

/// Tests a source or target with the settings in force, even if it is stopped.
pub async fn test_service(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    role: Option<ServiceRole>,
) -> Result<ConnectionTestReport, Error> {
    let config = ops.hub.config();
    let role = sole_role(&config, &name, role)?;
    let test = test_of(&config, role, &name)?;
    run(ops, user, (role, name), test, Vec::new()).await
}

/// Tests the settings that saving `table` under this name would give, and saves nothing.
pub async fn test_unsaved(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    role: ServiceRole,
    table: ConfigTable,
) -> Result<ConnectionTestReport, Error> {
    let own_name = name.clone();
    let prepare = move |ops: &Operations| {
        let file = ops.with_latest_uploads(&ops.open_file()?)?;
        let trial = file.try_entry(section_of(role), &own_name, &Value::Object(table.0))?;
        Ok((test_of(&trial.config, role, &own_name)?, trial.servers))
    };
    let (test, mut details) = ops.blocking(prepare).await?;
    details.push("not saved".into());
    run(ops, user, (role, name), test, details).await
}

/// Sets one key of a source or target, and leaves the others as they are now.
///
/// The server is not asked again, so what is accepted is what the person has seen.
pub async fn accept_offer(
    ops: &Arc<Operations>,
    request: ChangeRequest,
    name: String,
    role: Option<ServiceRole>,
    offer: Offer,
) -> Result<Offer, Error> {
    let section = section_of(sole_role(&ops.hub.config(), &name, role)?);
    ops.blocking(move |ops| {
        ops.edit(&request, (section, Some(&name)), |file| {
            let mut entry = file.get(section, Some(&name))?;
            if let Some(keys) = entry.as_object_mut() {
                keys.insert(offer.setting.clone(), offer.value.clone().into());
            }
            Ok(file.put(section, Some(&name), &entry)?)
        })?;
        Ok(offer)
    })
    .await
}

fn section_of(role: ServiceRole) -> Section {
    match role {
        ServiceRole::Source => Section::Sources,
        ServiceRole::Target => Section::Targets,
    }
}

fn sole_role(config: &Config, name: &str, role: Option<ServiceRole>) -> Result<ServiceRole, Error> {
    let is_source = role != Some(ServiceRole::Target) && config.sources.contains_key(name);
    let is_target = role != Some(ServiceRole::Source) && config.targets.contains_key(name);
    match (is_source, is_target) {
        (true, false) => Ok(ServiceRole::Source),
        (false, true) => Ok(ServiceRole::Target),
        (true, true) => Err(Error::in_field(
            "role",
            format_args!("is needed, since {name} is both a source and a target"),
        )),
        (false, false) => {
            let noun = role.map_or("service", ServiceRole::name);
            Err(Error::not_found(format_args!("there is no {noun} {name}; list the services")))
        }
    }
}

fn test_of(config: &Config, role: ServiceRole, name: &str) -> Result<ConnectionTest, Error> {
    let test = match role {
        ServiceRole::Source => {
            config.sources.get(name).and_then(|it| it.settings.test_connection())
        }
        ServiceRole::Target => {
            config.targets.get(name).and_then(|it| it.settings.test_connection())
        }
    };
    test.ok_or_else(|| {
        Error::conflict(format_args!(
            "the type of {} {name} has no connection test; the list of services shows whether it \
             works, and a diagnosis checks an AS2 partner",
            role.name()
        ))
    })
}

async fn run(
    ops: &Arc<Operations>,
    user: Principal,
    (role, name): (ServiceRole, String),
    test: ConnectionTest,
    audit_details: Vec<String>,
) -> Result<ConnectionTestReport, Error> {
    let _permit = TESTS.try_acquire().map_err(|_| {
        Error::unavailable(format_args!(
            "{TESTS_MAX} connection tests are waiting for their servers; try again in a minute"
        ))
    })?;
    // Before the test, which ends at any step if the caller leaves.
    let subject = format!("{} {name}", role.name());
    ops.blocking(move |ops| {
        ops.audit.record(&user.name, "connection_tested", &subject, audit_details);
        Ok(())
    })
    .await?;
    let report = tokio::select! {
        report = tokio::time::timeout(TEST_TIME_MAX, test) => report.unwrap_or_else(|_| too_slow()),
        () = ops.stopped() => return Err(HubError::Stopping.into()),
    };
    Ok(ConnectionTestReport {
        name,
        role: role.name().into(),
        node: ops.hub.cluster().map(|cluster| cluster.node().to_string()),
        has_failed: report.has_failed(),
        checks: report.steps.into_iter().map(show_step).collect(),
        offer: report.offer.map(|it| Offer { setting: it.setting.into(), value: it.value }),
    })
}

fn too_slow() -> ConnectionReport {
    let mut report = ConnectionReport::default();
    let seconds = TEST_TIME_MAX.as_secs();
    let text = format!("the test did not end within {seconds} seconds; check the server's load");
    report.fail("connection", text);
    report
}

fn show_step(step: ConnectionStep) -> ConnectionCheck {
    let result = match step.result {
        StepResult::Passed => ConnectionResult::Passed,
        StepResult::Warning => ConnectionResult::Warning,
        StepResult::Failed => ConnectionResult::Failed,
    };
    ConnectionCheck { step: step.name.into(), result, detail: step.detail }
}
