//! The parts of the OpenAPI document that no single route declares.

use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, OpenApi, Ref, ResponseBuilder};

use crate::auth::Role;
use crate::problem::{self, Problem};
use crate::values::{CauseId, DeliveryId, Direction, MessageId, Stage, Status, Time};

const TOKEN_SCHEME: &str = "token";

#[derive(utoipa::OpenApi)]
#[openapi(
    info(title = "Consign", description = "The REST API of the Consign message hub."),
    components(schemas(Problem, CauseId, DeliveryId, Direction, MessageId, Stage, Status, Time))
)]
struct Document;

pub(crate) fn base() -> OpenApi {
    let mut document = <Document as utoipa::OpenApi>::openapi();
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme(TOKEN_SCHEME, scheme);
    document
}

fn operations(document: &mut OpenApi) -> impl Iterator<Item = (&String, &mut Operation)> {
    document.paths.paths.iter_mut().flat_map(|(path, item)| {
        let all = [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete];
        all.into_iter().flatten().map(move |operation| (path, operation))
    })
}

/// Notes on each operation that it needs a token, and in `x-role` its least role.
pub(crate) fn require(document: &mut OpenApi, role: Role) {
    for (_, operation) in operations(document) {
        operation.security = Some(vec![SecurityRequirement::new(TOKEN_SCHEME, [""; 0])]);
        operation.extensions = Some(Extensions::from_iter([("x-role", role.name())]));
    }
}

/// Gives each operation the problems that any can answer with, and its resource as its tag.
pub(crate) fn complete(document: &mut OpenApi) {
    let errors = [
        ("4XX", "The request is refused; `detail` gives the cause and the remedy"),
        ("503", "The hub cannot take this now; repeat it after `Retry-After` seconds"),
    ];
    for (path, operation) in operations(document) {
        for (status, description) in errors {
            let content = Content::new(Some(Ref::from_schema_name("Problem")));
            let response = ResponseBuilder::new()
                .description(description)
                .content(problem::MEDIA_TYPE, content);
            operation.responses.responses.insert(status.into(), response.build().into());
        }
        let resource = path.strip_prefix("/api/v1/").and_then(|rest| rest.split(['/', '.']).next());
        operation.tags = Some(vec![resource.unwrap_or("monitoring").to_owned()]);
    }
}
