//! Starting and stopping sources and targets.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_runtime::{ServiceRole, ServiceState};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::{App, Shared};
use crate::arguments::{Arguments, List};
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

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Role {
    Source,
    Target,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfRole {
    /// Where a source and a target share the name: only this one.
    #[param(inline)]
    role: Option<Role>,
}

fn role_in(arguments: Arguments) -> Result<Option<ServiceRole>, Problem> {
    Ok(arguments.finish::<OfRole>()?.role.map(|role| match role {
        Role::Source => ServiceRole::Source,
        Role::Target => ServiceRole::Target,
    }))
}

#[derive(Serialize, ToSchema)]
pub(crate) struct SwitchedService {
    #[serde(flatten)]
    service: Service,
    /// The target of the same name, if the call named no `role` and so switched that too.
    also: Option<Service>,
}

impl From<consign_runtime::Service> for Service {
    fn from(service: consign_runtime::Service) -> Service {
        Service {
            name: service.name.into(),
            role: service.role.name(),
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
    name: String,
    role: Option<ServiceRole>,
    should_run: bool,
) -> Result<Json<SwitchedService>, Problem> {
    app.blocking(move |app| {
        futures_lite::future::block_on(app.hub.switch_service(&name, role, should_run))?;
        let switched = shown(app, &name, role)?;
        for service in [&switched.service].into_iter().chain(&switched.also) {
            let mut details = vec![service.role.to_owned()];
            let action = match service.state {
                "failed" => {
                    details.extend(service.trouble.clone());
                    "service_start_failed"
                }
                _ if should_run => "service_started",
                _ => "service_stopped",
            };
            app.audit.record(&user.name, action, &name, details);
        }
        Ok(Json(switched))
    })
    .await
}

fn shown(app: &App, name: &str, role: Option<ServiceRole>) -> Result<SwitchedService, Problem> {
    let is_meant =
        |it: &consign_runtime::Service| it.name == name && role.is_none_or(|role| role == it.role);
    let mut named = app.hub.services().into_iter().filter(is_meant).map(Service::from);
    let service =
        named.next().ok_or_else(|| Problem::not_found("the service has just been removed"))?;
    Ok(SwitchedService { service, also: named.next() })
}

/// Starts a source or target, also after restarts. If a restore holds it, this releases it.
#[utoipa::path(post, path = "/services/{name}/start", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service", body = SwitchedService)))]
pub(crate) async fn start_service(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<SwitchedService>, Problem> {
    switch(&app, user, name, role_in(arguments)?, true).await
}

/// Stops a source or target, also after restarts. A stopped target's deliveries wait, and in time stall.
#[utoipa::path(post, path = "/services/{name}/stop", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service", body = SwitchedService)))]
pub(crate) async fn stop_service(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<SwitchedService>, Problem> {
    switch(&app, user, name, role_in(arguments)?, false).await
}

/// Lets a source or target that waits for a share use its directory as it is now, without the share.
#[utoipa::path(post, path = "/services/{name}/forget-mount", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service, which goes on within seconds", body = Service)))]
pub(crate) async fn forget_mount(
    State(app): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<Service>, Problem> {
    let role = role_in(arguments)?;
    app.blocking(move |app| {
        let mount = app.hub.forget_mount(&name, role)?;
        let subject = format!("{name}: {}", mount.display());
        app.audit.record(&user.name, "mount_forgotten", &subject, Vec::new());
        Ok(Json(shown(app, &name, role)?.service))
    })
    .await
}
