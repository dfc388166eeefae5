//! Every route, under the least role that may use it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::{Extension, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::app::App;
use crate::auth::{self, Role};
use crate::{health, live, messages, openapi, problem};

type Routes = OpenApiRouter<Arc<App>>;

fn for_anyone() -> Routes {
    Routes::new().routes(routes!(health::healthz)).routes(routes!(health::readyz))
}

fn for_viewers() -> Routes {
    Routes::new()
        .routes(routes!(messages::list::list_messages))
        .routes(routes!(messages::list::get_summary))
        .routes(routes!(messages::detail::get_message))
        .routes(routes!(messages::payload::get_payload))
        .routes(routes!(live::logs::stream_logs))
        .routes(routes!(get_openapi))
}

fn for_operators() -> Routes {
    Routes::new()
        .routes(routes!(messages::submit::post_message))
        .routes(routes!(messages::submit::replace_message))
}

pub(crate) fn build(app: &Arc<App>) -> Router {
    let guarded = |role, mut routes: Routes| {
        openapi::require(routes.get_openapi_mut(), role);
        routes.route_layer(from_fn_with_state((app.clone(), role), auth::admit))
    };
    let versioned = Routes::new()
        .merge(guarded(Role::Viewer, for_viewers()))
        .merge(guarded(Role::Operator, for_operators()));
    let (routes, mut document) = Routes::with_openapi(openapi::base())
        .merge(for_anyone())
        .nest("/api/v1", versioned)
        .split_for_parts();
    openapi::complete(&mut document);
    let document = Document(document.to_json().unwrap_or_default().into());
    let routes = routes.layer(Extension(document)).with_state(app.clone());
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
