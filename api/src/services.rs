//! Starting and stopping sources and targets.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_runtime::{ServiceRole, ServiceState};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::{App, Shared};
use crate::arguments::List;
use crate::auth::{Caller, Principal};
use crate::problem::Problem;

#[derive(Serialize, ToSchema)]
pub(crate) struct Service {
    name: String,
    /// `source` or `target`.
    role: &'static str,
    /// As in the configuration, such as `file-writer`.
    r#type: &'static str,
    /// `running`, `stopped`, or `failed` if it should run, and could not start or cannot use its
    /// directory.
    state: &'static str,
    /// It is stopped because a restore holds it; see `/holds`.
    held: bool,
    /// Whether it runs without trouble.
    healthy: bool,
    /// Why it could not start, or what its latest work ran into.
    trouble: Option<String>,
    /// The mount point of the share that it waits for.
    missing_mount: Option<String>,
}

pub(crate) fn role_name(role: ServiceRole) -> &'static str {
    match role {
        ServiceRole::Source => "source",
        ServiceRole::Target => "target",
    }
}

impl From<consign_runtime::Service> for Service {
    fn from(service: consign_runtime::Service) -> Service {
        Service {
            name: service.name.into(),
            role: role_name(service.role),
            r#type: service.kind,
            state: match service.state {
                ServiceState::Running => "running",
                ServiceState::Stopped => "stopped",
                ServiceState::Failed => "failed",
            },
            held: service.is_held,
            healthy: service.state == ServiceState::Running && service.trouble.is_none(),
            trouble: service.trouble,
            missing_mount: service.missing_mount.map(|path| path.display().to_string()),
        }
    }
}

/// All sources, then all targets.
#[utoipa::path(get, path = "/services", responses((status = 200, description = "The services", body = List<Service>)))]
pub(crate) async fn list_services(State(app): Shared) -> Json<List<Service>> {
    Json(app.hub.services().into_iter().map(Service::from).collect())
}

async fn switch(
    app: &Arc<App>,
    user: Principal,
    name: &str,
    should_run: bool,
) -> Result<Json<Service>, Problem> {
    let subject = name.to_owned();
    app.blocking(move |app| {
        futures_lite::future::block_on(app.hub.switch_service(&subject, should_run))?;
        let action = if should_run { "service_started" } else { "service_stopped" };
        app.audit.record(&user.name, action, &subject, Vec::new());
        Ok(())
    })
    .await?;
    shown(app, name)
}

fn shown(app: &App, name: &str) -> Result<Json<Service>, Problem> {
    let service = app.hub.services().into_iter().find(|service| service.name == name);
    service
        .map(|it| Json(it.into()))
        .ok_or_else(|| Problem::not_found("the service has just been removed"))
}

/// Starts a source or target, also after restarts. If a restore holds it, this releases it.
#[utoipa::path(post, path = "/services/{name}/start", params(("name" = String, Path)),
    responses((status = 200, description = "The service", body = Service)))]
pub(crate) async fn start_service(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
) -> Result<Json<Service>, Problem> {
    switch(&app, user, &name, true).await
}

/// Stops a source or target, also after restarts. A stopped target's deliveries wait, and in time stall.
#[utoipa::path(post, path = "/services/{name}/stop", params(("name" = String, Path)),
    responses((status = 200, description = "The service", body = Service)))]
pub(crate) async fn stop_service(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
) -> Result<Json<Service>, Problem> {
    switch(&app, user, &name, false).await
}

/// Lets a source or target that waits for a share use its directory as it is now, without the share.
#[utoipa::path(post, path = "/services/{name}/forget-mount", params(("name" = String, Path)),
    responses((status = 200, description = "The service, which goes on within seconds", body = Service)))]
pub(crate) async fn forget_mount(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
) -> Result<Json<Service>, Problem> {
    app.blocking(move |app| {
        let mount = app.hub.forget_mount(&name)?;
        let subject = format!("{name}: {}", mount.display());
        app.audit.record(&user.name, "mount_forgotten", &subject, Vec::new());
        shown(app, &name)
    })
    .await
}
