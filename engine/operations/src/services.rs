//! Starting and stopping sources and targets.

use std::sync::Arc;

use consign_answers::{List, Principal, Service, SwitchedService};
use consign_hub::{ServiceRole, ServiceState};

use crate::Operations;
use crate::cluster::wait_for_nodes;
use crate::error::Error;

fn show_service(service: consign_hub::Service) -> Service {
    Service {
        name: service.name.into(),
        role: service.role.name().into(),
        r#type: service.kind.into(),
        state: match service.state {
            ServiceState::Running => "running",
            ServiceState::Stopped => "stopped",
            ServiceState::Failed => "failed",
        }
        .into(),
        held: service.is_held,
        healthy: service.state == ServiceState::Running && service.trouble.is_none(),
        trouble: service.trouble,
        missing_mount: service.missing_mount.map(|path| path.display().to_string()),
    }
}

pub async fn switch_service(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    role: Option<ServiceRole>,
    should_run: bool,
) -> Result<SwitchedService, Error> {
    ops.blocking(move |ops| {
        futures_lite::future::block_on(ops.hub.switch_service(&name, role, should_run))?;
        // Another node may be the one that runs it.
        futures_lite::future::block_on(wait_for_nodes(ops));
        let switched = shown(ops, &name, role)?;
        for service in [&switched.service].into_iter().chain(&switched.also) {
            let mut details = vec![service.role.to_owned()];
            let action = match service.state.as_str() {
                "failed" => {
                    details.extend(service.trouble.clone());
                    "service_start_failed"
                }
                _ if should_run => "service_started",
                _ => "service_stopped",
            };
            ops.audit.record(&user.name, action, &name, details);
        }
        Ok(switched)
    })
    .await
}

fn shown(
    ops: &Operations,
    name: &str,
    role: Option<ServiceRole>,
) -> Result<SwitchedService, Error> {
    let is_meant =
        |it: &consign_hub::Service| it.name == name && role.is_none_or(|role| role == it.role);
    let mut named = ops.hub.services().into_iter().filter(is_meant).map(show_service);
    let service =
        named.next().ok_or_else(|| Error::not_found("the service has just been removed"))?;
    Ok(SwitchedService { service, also: named.next() })
}

/// Lets a source or target that waits for a share use its directory as it is now, without the share.
pub async fn forget_mount(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
    role: Option<ServiceRole>,
) -> Result<Service, Error> {
    ops.blocking(move |ops| {
        let mount = ops.hub.forget_mount(&name, role)?;
        let subject = format!("{name}: {}", mount.display());
        ops.audit.record(&user.name, "mount_forgotten", &subject, Vec::new());
        Ok(shown(ops, &name, role)?.service)
    })
    .await
}

/// All sources, then all targets.
pub fn list_services(ops: &Operations) -> List<Service> {
    ops.hub.services().into_iter().map(show_service).collect()
}
