//! A partner's `edi_ids`: the names under which EDI interchanges are addressed to it.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use smol_str::{SmolStr, StrExt};

use super::partner::Partner;
use crate::read::Setting;
use crate::{define_formats, formats};

/// X12's qualifiers have two characters, and EDIFACT's up to four.
const QUALIFIER_BYTES_MAX: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EdiId {
    /// `None` stands for any.
    pub qualifier: Option<SmolStr>,
    pub id: SmolStr,
}

impl fmt::Display for EdiId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.qualifier {
            Some(qualifier) => write!(f, "{qualifier}:{}", self.id),
            None => f.write_str(&self.id),
        }
    }
}

impl EdiId {
    fn allows(&self, qualifier: &str) -> bool {
        self.qualifier.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(qualifier))
    }
}

define_formats! {
    pub(super) QualifiedId: EdiId = edi_id, written as formats::Text {};
}

fn is_qualifier(text: &str) -> bool {
    (1..=QUALIFIER_BYTES_MAX).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn edi_id(setting: &Setting) -> Option<EdiId> {
    let text = setting.text()?;
    match text.split_once(':').map(|(first, second)| (first.trim(), second.trim())) {
        Some(("", _) | (_, "")) => setting.refuse(format!(
            "{text:?} lacks a part; write the ID alone, or the qualifier, a colon and the ID"
        )),
        Some((qualifier, id)) if is_qualifier(qualifier) => {
            Some(EdiId { qualifier: Some(qualifier.into()), id: id.into() })
        }
        Some((id, qualifier)) if is_qualifier(qualifier) => {
            setting.refuse(format!("{text:?} has its qualifier last; write \"{qualifier}:{id}\""))
        }
        _ => Some(EdiId { qualifier: None, id: text.trim().into() }),
    }
}

/// The partners by their EDI IDs, in lower case.
#[derive(Debug, Default)]
pub(crate) struct EdiIdIndex(HashMap<SmolStr, Vec<(EdiId, Arc<Partner>)>>);

impl EdiIdIndex {
    /// Reports each ID under which an interchange could be for two partners.
    pub(crate) fn new(section: &Setting, partners: &BTreeMap<SmolStr, Arc<Partner>>) -> Self {
        let mut index = Self::default();
        for (name, setting) in section.entries() {
            let Some(partner) = partners.get(name) else { continue };
            for new in &partner.edi_ids {
                let claims = index.0.entry(new.id.to_lowercase_smolstr()).or_default();
                let overlaps = |(known, owner): &&(EdiId, Arc<Partner>)| {
                    owner.name != name && new.qualifier.as_ref().is_none_or(|it| known.allows(it))
                };
                match claims.iter().find(overlaps) {
                    Some((known, owner)) => setting.at("edi_ids").error(format!(
                        "`{}` has the EDI ID \"{known}\", so an interchange for \"{new}\" could be \
                         for either; remove one, or give each its own qualifier, as in \"01:{}\"",
                        owner.name, new.id
                    )),
                    None => claims.push((new.clone(), partner.clone())),
                }
            }
        }
        index
    }

    pub(crate) fn find(&self, qualifier: &str, id: &str) -> Option<&Arc<Partner>> {
        let claims = self.0.get(&id.trim().to_lowercase_smolstr())?;
        let (_, partner) = claims.iter().find(|(known, _)| known.allows(qualifier.trim()))?;
        Some(partner)
    }
}
