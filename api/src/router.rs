//! Every route, under the least role that may use it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::auth::{self, Role};
use crate::parameters::{self, Declarations};
use crate::{actions, alerts, config, health, live, messages, metrics, openapi, problem};
use crate::{activity, audit, console, held_files, holds, partners, users};
use crate::{jobs, queues, reconciliation, reprocessing, services};

pub(crate) type Routes = OpenApiRouter<Arc<App>>;

/// For a configuration or a key file. Documents are streamed, and have their own limit.
const BODY_BYTES_MAX: usize = 16 << 20;
/// Anyone may send one.
const LOGIN_BYTES_MAX: usize = 8 << 10;

fn for_anyone() -> Routes {
    Routes::new().routes(routes!(health::healthz)).routes(routes!(health::readyz))
}

fn for_logging_in() -> Routes {
    Routes::new().routes(routes!(users::session::get_session, users::session::log_in))
}

fn for_viewers() -> Routes {
    config::sections::reading()
        .routes(routes!(messages::list::list_messages))
        .routes(routes!(messages::list::get_summary))
        .routes(routes!(messages::detail::get_message))
        .routes(routes!(messages::payload::get_payload))
        .routes(routes!(messages::evidence::get_evidence))
        .routes(routes!(actions::delivery::get_delivery))
        .routes(routes!(alerts::list::list_alerts))
        .routes(routes!(alerts::groups::list_alert_groups))
        .routes(routes!(jobs::routes::list_jobs))
        .routes(routes!(jobs::routes::get_job))
        .routes(routes!(queues::list_queues))
        .routes(routes!(queues::snapshot::get_queue))
        .routes(routes!(reprocessing::list_unresolved_errors))
        .routes(routes!(reconciliation::report::get_reconciliation))
        .routes(routes!(reconciliation::members::list_members))
        .routes(routes!(services::list_services))
        .routes(routes!(held_files::list_held_files))
        .routes(routes!(holds::list_holds))
        .routes(routes!(config::certificates::list_certificates))
        .routes(routes!(config::tester::test_routes))
        .routes(routes!(live::events::stream_events))
        .routes(routes!(live::logs::stream_logs))
        .routes(routes!(get_openapi))
        .routes(routes!(messages::csv::export_messages))
        .routes(routes!(activity::get_activity))
        .routes(routes!(partners::health::list_partner_health))
        .routes(routes!(partners::usage::list_usage))
        .routes(routes!(partners::certificate_use::list_certificate_use))
        .routes(routes!(config::station_profile::download_station_profile))
        .routes(routes!(config::keys::download_certificate))
        .routes(routes!(users::session::log_out))
        .routes(routes!(users::session::change_password))
}

fn for_operators() -> Routes {
    Routes::new()
        .routes(routes!(messages::submit::post_message))
        .routes(routes!(messages::correct::replace_message))
        .routes(routes!(actions::message::redeliver_message))
        .routes(routes!(actions::message::redispatch_message))
        .routes(routes!(actions::message::move_message))
        .routes(routes!(actions::message::discard_message))
        .routes(routes!(actions::bulk::redeliver_messages))
        .routes(routes!(actions::bulk::redispatch_messages))
        .routes(routes!(actions::bulk::move_messages))
        .routes(routes!(actions::bulk::discard_messages))
        .routes(routes!(jobs::routes::cancel_job))
        .routes(routes!(actions::delivery::patch_delivery))
        .routes(routes!(actions::delivery::redeliver_delivery))
        .routes(routes!(actions::delivery::move_delivery))
        .routes(routes!(actions::delivery::discard_delivery))
        .routes(routes!(alerts::acknowledge::acknowledge_alert))
        .routes(routes!(alerts::acknowledge::acknowledge_alerts))
        .routes(routes!(reconciliation::repair::repair_findings))
        .routes(routes!(services::start_service))
        .routes(routes!(services::stop_service))
        .routes(routes!(services::forget_mount))
        .routes(routes!(held_files::release_held_file))
        .routes(routes!(holds::release_hold))
        .routes(routes!(partners::test_message::test_partner))
}

fn for_admins() -> Routes {
    config::sections::writing()
        .merge(crate::backup::routes())
        .routes(routes!(users::manage::list_users, users::manage::add_user))
        .routes(routes!(users::manage::change_user, users::manage::remove_user))
        .routes(routes!(users::tokens::list_tokens, users::tokens::add_token))
        .routes(routes!(users::tokens::revoke_token))
        .routes(routes!(audit::list_audit))
        .routes(routes!(config::keys::make_key))
        .routes(routes!(config::key_roll::add_station_key))
        .routes(routes!(config::key_roll::switch_station_key))
        .routes(routes!(config::key_roll::stand_by_station_key))
        .routes(routes!(config::key_roll::retire_station_key))
        .routes(routes!(config::file::get_config, config::file::put_config))
        .routes(routes!(config::file::reload_config))
        .routes(routes!(config::upload::upload_certificate))
}

pub(crate) fn build(app: &Arc<App>) -> Router {
    // Inside the check of the role, so that no stranger's body is read.
    let strict = |routes: Routes| routes.route_layer(from_fn(parameters::refuse_unknown));
    let guarded = |role, mut routes: Routes| {
        openapi::require(routes.get_openapi_mut(), role);
        strict(routes).route_layer(from_fn_with_state((app.clone(), role), auth::admit))
    };
    let versioned = strict(for_logging_in())
        .layer(DefaultBodyLimit::max(LOGIN_BYTES_MAX))
        .merge(guarded(Role::Viewer, for_viewers()))
        .merge(guarded(Role::Operator, for_operators()))
        .merge(guarded(Role::Admin, for_admins()));
    let (routes, mut document) = Routes::with_openapi(openapi::base())
        .merge(strict(for_anyone()))
        .merge(guarded(Role::Metrics, Routes::new().routes(routes!(metrics::get_metrics))))
        .nest("/api/v1", versioned)
        .split_for_parts();
    openapi::complete(&mut document);
    let declarations = Declarations::read(&serde_json::to_value(&document).unwrap_or_default());
    let document = Document(document.to_json().unwrap_or_default().into());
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
