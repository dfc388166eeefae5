//! Which partners a report covers.

use std::collections::BTreeSet;

use consign_answers::choices;
use consign_config::Config;
use consign_model::SmolStr;

use crate::error::Error;
use crate::scope::CallerScope;

#[derive(Default)]
pub(super) struct Coverage {
    /// They have a row even without traffic.
    pub configured: Vec<SmolStr>,
    /// Names that are no partner's.
    pub stations: BTreeSet<SmolStr>,
    pub others: Others,
}

/// What is counted beside the traffic of `configured`.
#[derive(Default, PartialEq)]
pub(super) enum Others {
    #[default]
    All,
    /// That of one removed partner.
    Named(SmolStr),
    None,
}

impl Coverage {
    /// `wanted` is a partner's name, or `tag:` and a tag.
    pub fn new(
        config: &Config,
        scope: &CallerScope,
        wanted: Option<&str>,
    ) -> Result<Coverage, Error> {
        let mut partners: Vec<_> = scope.partners(config).collect();
        let others = match wanted.map(|text| (text, text.strip_prefix("tag:"))) {
            None => Others::All,
            Some((name, _)) if partners.iter().any(|partner| partner.name == name) => {
                partners.retain(|partner| partner.name == name);
                Others::None
            }
            Some((_, Some(tag))) => {
                partners.retain(|partner| partner.has_tag(tag));
                if partners.is_empty() {
                    return Err(no_tag(config, scope, tag));
                }
                Others::None
            }
            Some((name, None)) => {
                partners.clear();
                Others::Named(name.into())
            }
        };
        Ok(Coverage {
            configured: partners.into_iter().map(|partner| partner.name.clone()).collect(),
            stations: config.stations.keys().cloned().collect(),
            others,
        })
    }

    pub fn no_partner(config: &Config, scope: &CallerScope, name: &str) -> Error {
        let text = format_args!(
            "there is no partner `{name:.200}`, and the period has no message of a removed one; \
             the choices are {}",
            choices(scope.partners(config).map(|partner| &partner.name))
        );
        Error::in_field("partner", text)
    }
}

fn no_tag(config: &Config, scope: &CallerScope, tag: &str) -> Error {
    let tags: BTreeSet<_> = scope.partners(config).flat_map(|partner| &partner.tags).collect();
    let text =
        format_args!("no partner has the tag `{tag:.100}`; the choices are {}", choices(tags));
    Error::in_field("partner", text)
}
