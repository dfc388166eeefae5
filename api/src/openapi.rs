//! The parts of the OpenAPI document that no single route declares.

use consign_config::{FILE_KEY, Kinds, Section};
use serde_json::{Value, json};
use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::path::Operation;
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Object, OpenApi, Ref, RefOr, ResponseBuilder, Schema};

use crate::access::Access;
use crate::problem::{self, Problem};
use consign_answers::{CauseId, DeliveryId, Direction, MessageId, Stage, Status, Time};

const JSON: &str = "application/json";
const TOKEN_SCHEME: &str = "token";
/// The sections of the configuration that have routes, each with the name of its component.
const SECTIONS: [(Section, &str); 8] = [
    (Section::Settings, "SettingsConfig"),
    (Section::Smtp, "SmtpConfig"),
    (Section::Stations, "StationConfig"),
    (Section::PartnerDefaults, "PartnerDefaultsConfig"),
    (Section::Partners, "PartnerConfig"),
    (Section::Sources, "SourceConfig"),
    (Section::Targets, "TargetConfig"),
    (Section::Routes, "RouteConfig"),
];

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

/// Notes on each operation that it needs a token, in `x-role` its least role, and in `x-scope` what
/// it does for a caller with a scope.
pub(crate) fn require(document: &mut OpenApi, Access { least_role, scope }: Access) {
    for (_, operation) in operations(document) {
        operation.security = Some(vec![SecurityRequirement::new(TOKEN_SCHEME, [""; 0])]);
        let extensions = [("x-role", least_role.name()), ("x-scope", scope.name())];
        operation.extensions = Some(Extensions::from_iter(extensions));
    }
}

/// Gives each operation the problems that any can answer with, and its resource as its tag.
pub(crate) fn complete(document: &mut OpenApi, kinds: &Kinds) {
    describe_configuration(document, kinds);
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

/// Adds the configuration's schema, and makes the routes of each section refer to their part of it.
/// Their handlers can declare only a table, since the keys depend on the registered kinds.
fn describe_configuration(document: &mut OpenApi, kinds: &Kinds) {
    let file = kinds.schema();
    let schemas = &mut document.components.get_or_insert_default().schemas;
    for (section, component) in SECTIONS {
        schemas.insert(component.into(), verbatim(resource_schema(&file, section)));
    }
    schemas.insert("ConfigurationFile".into(), verbatim(file));

    for (section, component) in SECTIONS {
        let reference = |name| json!({ "$ref": format!("#/components/schemas/{name}") });
        let one = reference(component);
        let list = json!({
            "type": "object",
            "properties": {
                "items": { "type": "array", "items": one },
                "next_cursor": { "type": ["string", "null"] },
            },
            "required": ["items"],
        });
        let path = format!("/api/v1/{}", section.name().replace('_', "-"));
        let bodies = match section.has_entries() {
            false => vec![(path, one)],
            true => vec![(format!("{path}/{{name}}"), one), (path, list)],
        };
        for (path, body) in bodies {
            let Some(item) = document.paths.paths.get_mut(&path) else { continue };
            if let Some(get) = &mut item.get {
                // A file with no mail server has an empty `[smtp]`, which lacks the required keys.
                let or_empty = json!({ "anyOf": [body, { "type": "object", "maxProperties": 0 }] });
                set_answer(get, if section == Section::Smtp { &or_empty } else { &body });
            }
            if let Some(put) = &mut item.put {
                set_answer(put, &json!({ "anyOf": [body, reference("ConfigChange")] }));
                narrow_request(put, &body);
            }
        }
    }
}

/// The schema of a section, or of one entry of it. In the API an entry also has its `name`,
/// and either may have its `file`.
fn resource_schema(file: &Value, section: Section) -> Value {
    let whole = &file["properties"][section.name()];
    let mut entry = match section {
        Section::Routes => whole["items"].clone(),
        _ if section.has_entries() => whole["additionalProperties"].clone(),
        _ => whole.clone(),
    };
    let tables = match entry.get_mut("oneOf").and_then(Value::as_array_mut) {
        Some(kinds) => kinds.as_mut_slice(),
        None => std::slice::from_mut(&mut entry),
    };
    for table in tables {
        let keys = &mut table["properties"];
        if section.has_entries() && section != Section::Routes {
            keys["name"] = json!({ "type": "string", "description": "As in the path." });
        }
        let description = "The included file that it is in or, if it is new, goes into.";
        keys[FILE_KEY] = json!({ "type": "string", "description": description });
    }
    entry
}

fn set_answer(operation: &mut Operation, schema: &Value) {
    let Some(RefOr::T(answer)) = operation.responses.responses.get_mut("200") else { return };
    if let Some(RefOr::T(content)) = answer.content.get_mut(JSON) {
        content.schema = Some(verbatim(schema.clone()));
    }
}

/// Adds `schema` to what the handler declares.
///
/// It goes under a `then` that always applies, where the check of request fields does not look. That
/// leaves the keys to the configuration's own checks, which answer with line and remedy.
fn narrow_request(operation: &mut Operation, schema: &Value) {
    let Some(RefOr::T(request)) = &mut operation.request_body else { return };
    if let Some(RefOr::T(content)) = request.content.get_mut(JSON) {
        let narrowed = json!({ "allOf": [content.schema], "if": {}, "then": schema });
        content.schema = Some(verbatim(narrowed));
    }
}

/// utoipa's own types would drop keywords, but it writes extensions out as they are.
fn verbatim(schema: Value) -> RefOr<Schema> {
    let mut object = Object::with_type(SchemaType::AnyValue);
    if let Value::Object(keywords) = schema {
        object.extensions = Some(keywords.into_iter().collect());
    }
    object.into()
}
