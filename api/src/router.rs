//! Every route, under the least role that may use it and the rule for callers with a scope.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use consign_answers::Role::{Admin, Metrics, Operator, Viewer};
use utoipa_axum::routes;

use crate::access::Access;
use crate::access::ScopeRule::{Closed, Narrowed, Open, Partners};
use crate::app::{App, Routes};
use crate::parameters::{self, Declarations};
use crate::routes::{
    actions, alerts, audit, backups, bulk, cluster, config, connection_tests, downloads, events,
    jobs, keys, logs, mailboxes, message_export, messages, monitoring, partner_import, partners,
    pauses, queues, reconciliation, reports, sections, services, session, single_sign_on, submit,
    users,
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
    Routes::new()
        .routes(routes!(session::get_session, session::log_in))
        .routes(routes!(single_sign_on::begin_sign_on))
}

fn about_oneself() -> Routes {
    Routes::new()
        .routes(routes!(get_openapi))
        .routes(routes!(monitoring::get_about))
        .routes(routes!(session::log_out))
        .routes(routes!(session::change_password))
}

fn reading_messages() -> Routes {
    Routes::new()
        .routes(routes!(messages::list_messages))
        .routes(routes!(messages::get_summary))
        .routes(routes!(messages::get_message))
        .routes(routes!(message_export::export_messages))
        .routes(routes!(downloads::get_payload))
        .routes(routes!(downloads::get_evidence))
        .routes(routes!(actions::get_delivery))
        .routes(routes!(alerts::list_alerts))
        .routes(routes!(alerts::list_alert_groups))
        .routes(routes!(alerts::list_unresolved_errors))
        .routes(routes!(queues::list_queues))
        .routes(routes!(queues::get_queue))
        .routes(routes!(events::stream_events))
}

fn reading_about_partners() -> Routes {
    sections::reading_partners()
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(keys::list_certificates))
        .routes(routes!(keys::list_certificate_use))
        .routes(routes!(keys::download_certificate))
        .routes(routes!(partners::list_partner_health))
        .routes(routes!(partners::list_usage))
        .routes(routes!(pauses::list_pauses))
        .routes(routes!(reports::get_partner_report))
        .routes(routes!(reports::export_partner_report))
}

fn reading_about_the_hub() -> Routes {
    sections::reading_the_rest()
        .routes(routes!(reconciliation::get_reconciliation))
        .routes(routes!(reconciliation::list_members))
        .routes(routes!(services::list_services))
        .routes(routes!(services::list_held_files))
        .routes(routes!(services::list_holds))
        .routes(routes!(config::test_routes))
        .routes(routes!(logs::stream_logs))
        .routes(routes!(cluster::get_cluster))
        .routes(routes!(monitoring::get_activity))
        .routes(routes!(keys::download_station_profile))
}

fn using_mailboxes() -> Routes {
    Routes::new()
        .routes(routes!(mailboxes::claim_deliveries))
        .routes(routes!(mailboxes::acknowledge_leases))
        .routes(routes!(mailboxes::release_leases))
        .routes(routes!(mailboxes::fail_leases))
}

fn acting_for_partners() -> Routes {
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
        .routes(routes!(partners::test_partner))
        .routes(routes!(partners::diagnose_partner))
}

fn pausing_partners() -> Routes {
    Routes::new().routes(routes!(pauses::pause_partner)).routes(routes!(pauses::resume_partner))
}

/// Starting and stopping a service wait for the nodes by themselves, since their answer depends on it.
fn acting_on_the_hub() -> Routes {
    Routes::new()
        .routes(routes!(bulk::repair_findings))
        .routes(routes!(services::start_service))
        .routes(routes!(services::stop_service))
        .routes(routes!(connection_tests::test_service))
        .routes(routes!(cluster::forget_node))
}

fn releases() -> Routes {
    Routes::new()
        .routes(routes!(services::forget_mount))
        .routes(routes!(services::release_held_file))
        .routes(routes!(services::release_hold))
}

fn for_admins() -> Routes {
    backups::routes()
        .routes(routes!(users::list_users, users::add_user))
        .routes(routes!(users::change_user, users::remove_user))
        .routes(routes!(users::list_tokens, users::add_token))
        .routes(routes!(users::revoke_token))
        .routes(routes!(audit::list_audit))
        .routes(routes!(audit::export_audit))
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
    let guarded = |least_role, scope, mut routes: Routes| {
        let access = Access { least_role, scope };
        openapi::require(routes.get_openapi_mut(), access);
        strict(routes).route_layer(from_fn_with_state((app.clone(), access), auth::admit))
    };
    let is_node = app.operations.hub().cluster().is_some();
    let on_all_nodes = |routes: Routes| match is_node {
        true => routes.route_layer(from_fn(consistency::wait_for_nodes)),
        false => routes,
    };
    let versioned = strict(for_logging_in())
        .layer(DefaultBodyLimit::max(LOGIN_BYTES_MAX))
        // It changes nothing for a parameter that it ignores, and providers add their own.
        .routes(routes!(single_sign_on::finish_sign_on))
        .merge(guarded(Viewer, Open, about_oneself()))
        .merge(guarded(Viewer, Narrowed, reading_messages()))
        .merge(guarded(Viewer, Partners, reading_about_partners()))
        .merge(guarded(Viewer, Closed, reading_about_the_hub()))
        .merge(guarded(Operator, Narrowed, using_mailboxes()))
        .merge(guarded(
            Operator,
            Partners,
            acting_for_partners().merge(on_all_nodes(pausing_partners())),
        ))
        .merge(guarded(Operator, Closed, acting_on_the_hub().merge(on_all_nodes(releases()))))
        .merge(guarded(Admin, Closed, for_admins().merge(on_all_nodes(configuration()))));
    let (routes, mut document) = Routes::with_openapi(openapi::base())
        .merge(strict(for_anyone()))
        .merge(guarded(Metrics, Closed, Routes::new().routes(routes!(monitoring::get_metrics))))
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
