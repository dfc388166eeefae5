//! The names of written files. Only the template's own text can choose a directory.

use std::path::{Path, PathBuf};

use consign_as2::safe_file_name;
use consign_config::{Field, NO_DOCUMENT_TYPE, Template};
use consign_hub::identifier;
use consign_model::MessageId;

use crate::attempt::Attempt;
use crate::document::Document;

const CLASHES_MAX: u32 = 1000;

impl Attempt {
    /// The path of a document below a writer's folder.
    pub fn file_path(&self, template: &Template, document: &Document<'_>) -> PathBuf {
        let (id, facts) = (self.lease.delivery.message, &self.facts);
        render(template, id, |field| match field {
            Field::FileName => document.part?.file_name.clone(),
            Field::Id => Some(id.to_string()),
            Field::From => Some(facts.from.to_string()),
            Field::To => Some(facts.to.to_string()),
            Field::Date => Some(facts.created_at.timestamp().strftime("%Y-%m-%d").to_string()),
            Field::Group => Some(self.group.to_string()),
            Field::DocumentType => Some(
                facts.identifiers.get(identifier::DOCUMENT_TYPE).unwrap_or(NO_DOCUMENT_TYPE).into(),
            ),
            Field::As2MessageId => facts
                .as2_message_id
                .as_deref()
                .map(|it| consign_as2::normalize_message_id(it).into()),
            _ => None,
        })
    }
}

/// `value` gives untrusted text; where it gives nothing usable, the message's ID stands in.
fn render(template: &Template, id: MessageId, value: impl Fn(Field) -> Option<String>) -> PathBuf {
    let text = template.render(|field| {
        let value = value(field).unwrap_or_default();
        // A sender's file name may come with its directory. Other values are kept whole.
        let flat = if field == Field::FileName { value } else { value.replace(['/', '\\'], "_") };
        safe_file_name(&flat).unwrap_or_else(|| id.to_string())
    });
    // Values that are safe one by one can still add up to a name that is too long.
    let components = text.split('/').filter(|component| !matches!(*component, "" | "."));
    components.map(|it| safe_file_name(it).unwrap_or_else(|| id.to_string())).collect()
}

/// `destination`, then that with the ID added, then with a count as well.
pub fn name_candidates(destination: &Path, id: MessageId) -> impl Iterator<Item = PathBuf> {
    let marked = move |count| {
        let mut name = destination.file_stem().unwrap_or_default().to_owned();
        name.push(if count == 1 { format!("-{id}") } else { format!("-{id}-{count}") });
        if let Some(extension) = destination.extension() {
            name.push(".");
            name.push(extension);
        }
        destination.with_file_name(name)
    };
    std::iter::once(destination.to_owned()).chain((1..=CLASHES_MAX).map(marked))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: MessageId = MessageId { stamp: 1, hash: 2 };

    fn rendered(template: &str, value: &str) -> PathBuf {
        let template = Template::parse(template, Field::FILE_NAME).unwrap();
        render(&template, ID, |_| Some(value.to_owned()))
    }

    #[test]
    fn values_never_steer_the_path() {
        for (template, value, expected) in [
            ("{file_name}", "order 1.edi", "order 1.edi".to_owned()),
            ("{file_name}", "../../x.edi", "x.edi".to_owned()),
            ("{file_name}", ".profile", "profile".to_owned()),
            ("{file_name}", "", ID.to_string()),
            ("{from}/{file_name}", "..", format!("{ID}/{ID}")),
            ("in/{group}.edi", "/etc/cron", "in/_etc_cron.edi".to_owned()),
            ("{as2_message_id}", "a/../../b@c", "a_.._.._b@c".to_owned()),
        ] {
            assert_eq!(rendered(template, value), Path::new(&expected), "{template} with {value}");
        }
    }

    #[test]
    fn the_longest_name_has_room_for_its_clash_mark() {
        let path = rendered("{from}-{to}-{file_name}.edi", &"ü".repeat(300));
        let last = name_candidates(&path, ID).last().unwrap();
        assert!(last.as_os_str().len() <= 255 && last.extension().unwrap() == "edi");
    }
}
