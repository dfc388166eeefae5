//! Importing partners from a spreadsheet.

use axum::Json;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, header};
use consign_answers::PartnerImport;
use consign_config::spreadsheet::{GivenFile, GivenFiles};
use consign_mime::Parameterized;
use consign_operations::messages::DocumentPiece;
use consign_operations::partners;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::app::{Routes, Scoped};
use crate::arguments::Arguments;
use crate::change_request::Change;
use crate::form::Form;
use crate::octets::Octets;
use crate::problem::Problem;

/// Room for 10,000 partners with their certificates.
const BODY_BYTES_MAX: usize = 64 << 20;

pub(crate) fn routes() -> Routes {
    Routes::new().routes(routes!(import_partners)).layer(DefaultBodyLimit::max(BODY_BYTES_MAX))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ImportOptions {
    /// Only check the spreadsheet, and say what it would change.
    #[expect(dead_code, reason = "`Change` reads it")]
    dry_run: Option<bool>,
    /// The included file for new partners, from the main file's directory, such as
    /// `partners/{name}.toml`. Without it, they go into the main file.
    into: Option<String>,
}

/// The spreadsheet, and the files that come with it.
fn split_body(headers: &HeaderMap, body: &Bytes) -> Result<(Vec<u8>, GivenFiles), Problem> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|it| it.to_str().ok());
    let content_type = Parameterized::parse(content_type.unwrap_or_default());
    if content_type.value() != "multipart/form-data" {
        return Ok((body.to_vec(), GivenFiles::new()));
    }
    let mut form = Form::new(&content_type)?;
    let mut parts: Vec<(String, Vec<u8>)> = Vec::new();
    for piece in form.push(body)? {
        match (piece, parts.last_mut()) {
            (DocumentPiece::Start(label), _) => {
                parts.push((label.file_name.unwrap_or_default(), Vec::new()));
            }
            (DocumentPiece::Data(data), Some((_, content))) => content.extend_from_slice(&data),
            (DocumentPiece::Data(_), None) => {}
        }
    }
    form.finish()?;
    let mut parts = parts.into_iter();
    let (_, csv) = parts.next().unwrap_or_default();
    let mut files = GivenFiles::new();
    for (name, content) in parts {
        if files.get(&name).is_some_and(|other| other.content != content) {
            return Err(Problem::unprocessable(format_args!(
                "two different files are called {name:?}; give each a name of its own"
            )));
        }
        files.insert(name, GivenFile { content, path: None });
    }
    Ok((csv, files))
}

/// Adds and changes the partners of a CSV file, all of them or none.
///
/// The body is the CSV file. In a `multipart/form-data` body it is the first file, and the others are
/// the certificates that its cells name. In the `errors` of a refusal, `line` is the row and `key`
/// the heading of the column.
#[utoipa::path(post, path = "/partner-import", params(ImportOptions),
    request_body(content = Octets, content_type = "application/octet-stream"),
    responses((status = 200, description = "What is added, changed and unchanged", body = PartnerImport)))]
async fn import_partners(
    Scoped(ops): Scoped,
    Change(request): Change,
    arguments: Arguments,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<PartnerImport>, Problem> {
    let into = arguments.finish::<ImportOptions>()?.into;
    let (csv, files) = split_body(&headers, &body)?;
    Ok(Json(partners::import_partners(&ops, request, csv, files, into).await?))
}
