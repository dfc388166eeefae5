//! What those who are not admins see of a URL: scheme, host and port. A key can be anywhere in the
//! rest, under any name.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use url::{Position, Url};

use super::entry::Section;
use super::error::EditError;
use super::file::ConfigFile;
use crate::read::Secrecy;
use crate::values::MASK;

/// The names of the keys that hold URLs, according to the schema.
struct UrlKeys<'a> {
    private: BTreeSet<&'a str>,
    /// Our own addresses, which every partner is given.
    public: BTreeSet<&'a str>,
}

impl ConfigFile {
    /// As [`Self::get`], with each URL cut after its host.
    pub fn get_without_url_paths(
        &self,
        section: Section,
        name: Option<&str>,
    ) -> Result<Json, EditError> {
        let mut value = self.get(section, name)?;
        let shape = self.kinds.shape();
        let mut private = shape.keys_marked(Secrecy::UrlCredentials);
        private.extend(shape.keys_marked(Secrecy::UrlPath));
        let keys = UrlKeys { private, public: shape.keys_marked(Secrecy::PublicUrl) };
        cut_urls("", &mut value, &keys);
        Ok(value)
    }
}

/// Scheme, host and port, and a mask if there is more. All of a text that is no URL is masked.
pub fn url_without_path(text: &str) -> String {
    let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return MASK.to_owned() };
    let scheme = url.scheme();
    let host = &url[Position::BeforeHost..Position::AfterPort];
    match &url[Position::BeforePath..] {
        "" | "/" => format!("{scheme}://{host}"),
        _ => format!("{scheme}://{host}/{MASK}"),
    }
}

fn cut_urls(key: &str, value: &mut Json, keys: &UrlKeys<'_>) {
    match value {
        Json::Object(fields) => {
            for (key, value) in fields {
                cut_urls(key, value, keys);
            }
        }
        Json::Array(elements) => {
            for element in elements {
                cut_urls(key, element, keys);
            }
        }
        Json::String(text) => {
            let is_url_setting =
                keys.private.contains(key) && !text.trim().eq_ignore_ascii_case("none");
            // The file may be invalid, with a URL under a misspelt key.
            if is_url_setting || (!keys.public.contains(key) && text.contains("://")) {
                *text = url_without_path(text);
            }
        }
        _ => {}
    }
}
