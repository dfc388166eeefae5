//! Every route, under the least role that may use it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use consign_answers::Role;
use utoipa_axum::routes;

use crate::app::{App, Routes};
use crate::parameters::{self, Declarations};
use crate::routes::{
    actions, alerts, backups, bulk, cluster, config, connection_tests, csv, downloads, events,
    jobs, keys, logs, mailboxes, messages, monitoring, partner_import, partners, pauses, queues,
    reconciliation, reports, sections, services, session, submit, users,
};
use crate::{auth, consistency, console, openapi, problem};

/// For a configuration or a key file. Documents are streamed, and have their own limit.
const BODY_BYTES_MAX: usize = 16 << 20;
/// Anyone may send one.
const LOGIN_BYTES_MAX: usize = 8 << 10;

fn for_anyone() -> Routes {
    Routes::new().routes(routes!(monitoring::healthz)).routes(routes!(monitoring::readyz))
}

fn for_logging_in() -> Routes {
    Routes::new().routes(routes!(session::get_session, session::log_in))
}

fn for_viewers() -> Routes {
    sections::reading()
        .routes(routes!(messages::list_messages))
        .routes(routes!(messages::get_summary))
        .routes(routes!(messages::get_message))
        .routes(routes!(downloads::get_payload))
        .routes(routes!(downloads::get_evidence))
        .routes(routes!(actions::get_delivery))
        .routes(routes!(alerts::list_alerts))
        .routes(routes!(alerts::list_alert_groups))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(queues::list_queues))
        .routes(routes!(queues::get_queue))
        .routes(routes!(alerts::list_unresolved_errors))
        .routes(routes!(reconciliation::get_reconciliation))
        .routes(routes!(reconciliation::list_members))
        .routes(routes!(services::list_services))
        .routes(routes!(services::list_held_files))
        .routes(routes!(services::list_holds))
        .routes(routes!(keys::list_certificates))
        .routes(routes!(config::test_routes))
        .routes(routes!(events::stream_events))
        .routes(routes!(logs::stream_logs))
        .routes(routes!(get_openapi))
        .routes(routes!(csv::export_messages))
        .routes(routes!(monitoring::get_about))
        .routes(routes!(cluster::get_cluster))
        .routes(routes!(monitoring::get_activity))
        .routes(routes!(partners::list_partner_health))
        .routes(routes!(partners::list_usage))
        .routes(routes!(pauses::list_pauses))
        .routes(routes!(reports::get_partner_report))
        .routes(routes!(reports::export_partner_report))
        .routes(routes!(keys::list_certificate_use))
        .routes(routes!(keys::download_station_profile))
        .routes(routes!(keys::download_certificate))
        .routes(routes!(session::log_out))
        .routes(routes!(session::change_password))
}

fn for_operators() -> Routes {
    Routes::new()
        .routes(routes!(submit::post_message))
        .routes(routes!(submit::replace_message))
        .routes(routes!(actions::redeliver_message))
        .routes(routes!(actions::redispatch_message))
        .routes(routes!(actions::move_message))
        .routes(routes!(actions::discard_message))
        .routes(routes!(actions::close_ack))
        .routes(routes!(bulk::redeliver_messages))
        .routes(routes!(bulk::redispatch_messages))
        .routes(routes!(bulk::move_messages))
        .routes(routes!(bulk::discard_messages))
        .routes(routes!(bulk::close_acks))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(actions::patch_delivery))
        .routes(routes!(actions::redeliver_delivery))
        .routes(routes!(actions::move_delivery))
        .routes(routes!(actions::discard_delivery))
        .routes(routes!(alerts::acknowledge_alert))
        .routes(routes!(alerts::acknowledge_alerts))
        .routes(routes!(bulk::repair_findings))
        .routes(routes!(services::start_service))
        .routes(routes!(services::stop_service))
        .routes(routes!(connection_tests::test_service))
        .routes(routes!(partners::test_partner))
        .routes(routes!(partners::diagnose_partner))
        .routes(routes!(cluster::forget_node))
        .routes(routes!(mailboxes::claim_deliveries))
        .routes(routes!(mailboxes::acknowledge_leases))
        .routes(routes!(mailboxes::release_leases))
        .routes(routes!(mailboxes::fail_leases))
}

/// What operators change on every node. Starting and stopping a service wait for the nodes by
/// themselves, since their answer depends on it.
fn releases() -> Routes {
    Routes::new()
        .routes(routes!(services::forget_mount))
        .routes(routes!(services::release_held_file))
        .routes(routes!(services::release_hold))
        .routes(routes!(pauses::pause_partner))
        .routes(routes!(pauses::resume_partner))
}

fn for_admins() -> Routes {
    backups::routes()
        .routes(routes!(users::list_users, users::add_user))
        .routes(routes!(users::change_user, users::remove_user))
        .routes(routes!(users::list_tokens, users::add_token))
        .routes(routes!(users::revoke_token))
        .routes(routes!(users::list_audit))
        .routes(routes!(connection_tests::test_unsaved_source))
        .routes(routes!(connection_tests::test_unsaved_target))
}

/// What admins change on every node.
fn configuration() -> Routes {
    sections::writing()
        .merge(partner_import::routes())
        .routes(routes!(keys::make_key))
        .routes(routes!(keys::add_station_key))
        .routes(routes!(keys::switch_station_key))
        .routes(routes!(keys::stand_by_station_key))
        .routes(routes!(keys::retire_station_key))
        .routes(routes!(config::get_config, config::put_config))
        .routes(routes!(config::reload_config))
        .routes(routes!(config::diff_config))
        .routes(routes!(config::apply_config))
        .routes(routes!(keys::upload_certificate))
        .routes(routes!(partners::pin_server_certificate))
        .routes(routes!(connection_tests::accept_offer))
}

pub(crate) fn build(app: &App) -> Router {
    // Inside the check of the role, so that no stranger's body is read.
    let strict = |routes: Routes| routes.route_layer(from_fn(parameters::refuse_unknown));
    let guarded = |role, mut routes: Routes| {
        openapi::require(routes.get_openapi_mut(), role);
        strict(routes)
            .route_layer(from_fn_with_state((app.authenticator.clone(), role), auth::admit))
    };
    let is_node = app.operations.hub().cluster().is_some();
    let on_all_nodes = |routes: Routes| match is_node {
        true => routes.route_layer(from_fn_with_state(app.clone(), consistency::wait_for_nodes)),
        false => routes,
    };
    let versioned = strict(for_logging_in())
        .layer(DefaultBodyLimit::max(LOGIN_BYTES_MAX))
        .merge(guarded(Role::Viewer, for_viewers()))
        .merge(guarded(Role::Operator, for_operators().merge(on_all_nodes(releases()))))
        .merge(guarded(Role::Admin, for_admins().merge(on_all_nodes(configuration()))));
    let (routes, mut document) = Routes::with_openapi(openapi::base())
        .merge(strict(for_anyone()))
        .merge(guarded(Role::Metrics, Routes::new().routes(routes!(monitoring::get_metrics))))
        .nest("/api/v1", versioned)
        .split_for_parts();
    openapi::complete(&mut document, &app.operations.hub().config().kinds);
    let declarations = Declarations::read(&serde_json::to_value(&document).unwrap_or_default());
    let document = Document(document.to_json().unwrap_or_default().into());
    let routes = match is_node {
        true => routes.route_layer(from_fn_with_state(app.clone(), consistency::catch_up)),
        false => routes,
    };
    let routes = routes
        .fallback(console::serve)
        .layer(Extension(document))
        .layer(Extension(Arc::new(declarations)))
        .layer(DefaultBodyLimit::max(BODY_BYTES_MAX))
        .with_state(app.clone());
    // Wrapped whole, so that the layer also sees the `Allow` header of a 405.
    Router::new().fallback_service(routes).layer(from_fn(problem::finish_response))
}

#[derive(Clone)]
struct Document(Bytes);

/// This document.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, description = "OpenAPI 3.1", body = Object)))]
async fn get_openapi(Extension(Document(json)): Extension<Document>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], json)
}
