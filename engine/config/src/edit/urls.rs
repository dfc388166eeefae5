//! What those who are not admins see of a URL: scheme, host and port. A key can be anywhere in the
//! rest, under any name.

use serde_json::Value as Json;
use url::{Position, Url};

use super::{ConfigFile, EditError, Section};
use crate::MASK;

const URL_KEYS: [&str; 3] = ["url", "proxy", "webhook"];
/// Our own address, which every partner is given.
const PUBLIC_KEY: &str = "public_url";

impl ConfigFile {
    /// As [`Self::get`], with each URL cut after its host.
    pub fn get_without_url_paths(
        &self,
        section: Section,
        name: Option<&str>,
    ) -> Result<Json, EditError> {
        let mut value = self.get(section, name)?;
        cut_urls("", &mut value);
        Ok(value)
    }
}

/// Scheme, host and port, and a mask if there is more. All of a text that is no URL is masked.
pub fn url_without_path(text: &str) -> String {
    let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return MASK.to_owned() };
    let (scheme, host) = (url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
    match &url[Position::BeforePath..] {
        "" | "/" => format!("{scheme}://{host}"),
        _ => format!("{scheme}://{host}/{MASK}"),
    }
}

fn cut_urls(key: &str, value: &mut Json) {
    match value {
        Json::Object(fields) => {
            for (key, value) in fields {
                cut_urls(key, value);
            }
        }
        Json::Array(elements) => {
            for element in elements {
                cut_urls(key, element);
            }
        }
        Json::String(text) => {
            let is_url_setting =
                URL_KEYS.contains(&key) && !text.trim().eq_ignore_ascii_case("none");
            // The file may be invalid, with a URL under a misspelt key.
            if is_url_setting || (key != PUBLIC_KEY && text.contains("://")) {
                *text = url_without_path(text);
            }
        }
        _ => {}
    }
}
