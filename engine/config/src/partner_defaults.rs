//! `[partner_defaults]`: the keys that every partner has unless it sets them itself.
//!
//! They are put into each partner's table before that is read, so a new partner key needs no code
//! here. The nodes are shared, and so a mistake in one is reported at its own line.

use std::rc::Rc;

use serde_json::{Value as Json, json};

use crate::edit::Section;
use crate::model::Partner;
use crate::read::{Data, Node, Setting, Shape};
use crate::{formats, suggest};

pub(crate) const SECTION: &str = "partner_defaults";
/// The partner key that lists the defaults which do not hold for it.
pub const WITHOUT_DEFAULTS: &str = "without_defaults";
/// These tell one partner from another.
const IDENTITIES: &[&str] =
    &["as2_id", "url", "certificates", "edi_ids", "client_certificates", "ssh_keys"];

/// The schemas of a partner and of the defaults, from that of [`Partner`].
pub(crate) fn schemas(mut partner: Json) -> (Json, Json) {
    let order: Vec<String> = serde_json::from_value(partner["x-order"].take()).unwrap_or_default();
    let (identities, inheritable): (Vec<_>, Vec<_>) =
        order.iter().partition(|key| IDENTITIES.contains(&key.as_str()));

    let mut defaults = partner.clone();
    if let Some(keys) = defaults["properties"].as_object_mut() {
        keys.retain(|key, _| !identities.contains(&key));
    }
    defaults["description"] = "What every partner has, unless it sets the key itself.".into();
    // The console's first group begins with an identity.
    if let Some(first) =
        inheritable.first().and_then(|key| defaults["properties"][key].as_object_mut())
    {
        first.entry("x-group").or_insert("All partners".into());
    }
    defaults["required"] = json!([]);
    defaults["x-order"] = json!(inheritable);

    for key in &inheritable {
        leave_required_to_loader(&mut partner["properties"][key]);
    }
    let key = json!({ "type": "string", "enum": inheritable });
    partner["properties"][WITHOUT_DEFAULTS] = json!({
        "description": "The keys of the partner defaults that do not hold for this partner.",
        "anyOf": [key, { "type": "array", "items": key }],
        "x-input": "choices",
        "x-group": "Defaults",
        "x-advanced": true,
    });
    partner["x-order"] = order.iter().map(String::as_str).chain([WITHOUT_DEFAULTS]).collect();
    (partner, defaults)
}

/// A table's required key may come from the defaults, which a validator of the schema cannot know.
fn leave_required_to_loader(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if let Some(required) = keywords.remove("required") {
        keywords.insert("x-required".into(), required);
    }
    for alternative in keywords.get_mut("anyOf").and_then(Json::as_array_mut).into_iter().flatten()
    {
        leave_required_to_loader(alternative);
    }
}

/// Why a key that the table at `table_key` does not know is not allowed there, if it is an identity.
pub(crate) fn refusal(table_key: &str, key: &str) -> Option<&'static str> {
    let is_own = IDENTITIES.contains(&key) || key == WITHOUT_DEFAULTS;
    (table_key == SECTION && is_own).then_some("belongs to one partner; set it in that partner")
}

/// The whole tree, with the defaults in each partner.
pub(crate) fn inherit(root: Rc<Node>, shape: &Shape) -> Rc<Node> {
    let (Some(defaults), Some(shape)) = (root.child(SECTION), shape.key(SECTION)) else {
        return root;
    };
    let with_defaults = |(name, partner): &(String, Rc<Node>)| {
        (
            name.clone(),
            if partner.is_table() { heir(partner, defaults, shape) } else { partner.clone() },
        )
    };
    let section = |(key, node): &(String, Rc<Node>)| match key == Section::Partners.name() {
        true if node.is_table() => {
            let partners = node.entries().iter().map(with_defaults).collect();
            (key.clone(), node.with_data(Data::Table(partners)))
        }
        _ => (key.clone(), node.clone()),
    };
    Node::top(root.entries().iter().map(section).collect())
}

fn heir(partner: &Node, defaults: &Node, shape: &Shape) -> Rc<Node> {
    let declined = partner.child(WITHOUT_DEFAULTS).map(Node::elements).unwrap_or_default();
    let mut entries = partner.entries().to_vec();
    for (key, default) in defaults.entries() {
        let Some(shape) = shape.key(key) else { continue };
        if declined.iter().any(|it| it.text().is_some_and(|it| it.trim() == key)) {
            continue;
        }
        match entries.iter_mut().find(|(own, _)| own == key) {
            None => entries.push((key.clone(), default.clone())),
            // `{ file = … }` and `{ env = … }` are one value each.
            Some((_, own)) if own.is_table() && shape.secrecy.is_none() => {
                *own = merged_table(own, default);
            }
            Some(_) => {}
        }
    }
    partner.with_data(Data::Table(entries))
}

/// Letter case does not count, since the keys may be the names of headers.
fn merged_table(own: &Node, default: &Node) -> Rc<Node> {
    let is_own = |key: &str| own.entries().iter().any(|(own, _)| own.eq_ignore_ascii_case(key));
    let inherited = default.entries().iter().filter(|(key, _)| !is_own(key));
    own.with_data(Data::Table(own.entries().iter().chain(inherited).cloned().collect()))
}

/// Reads the defaults by themselves, as a partner that sets nothing, so that a mistake shows even if
/// no partner inherits it. It must come before the partners, which then pass over what it has refused.
pub(crate) fn read(root: &Setting) -> Option<Partner> {
    let defaults = root.at(SECTION);
    if !defaults.is_table() {
        return defaults.mistyped("its keys under the heading [partner_defaults]");
    }
    let written = root.node.child(SECTION).map_or(&[][..], |it| it.entries());
    let is_inheritable = |(key, _): &&(String, Rc<Node>)| refusal(SECTION, key).is_none();
    let mut entries: Vec<_> = written.iter().filter(is_inheritable).cloned().collect();
    entries.push(("as2_id".into(), defaults.node.with_data(Data::Text("any".into()))));
    let shape = root.shape_of_entries(Section::Partners.name());
    let table = defaults.with(defaults.node.with_data(Data::Table(entries)), shape);
    let mut partner: Partner = table.read()?;
    formats::inherit_proxy(&table, &mut partner.proxy);
    Some(partner)
}

/// Checks a partner's `without_defaults`, and points to it where that is what the partner wants.
pub(crate) fn check_declined(partner: &Setting) {
    let root = partner.root();
    let Some(shape) = root.shape_of(SECTION) else { return };
    for element in partner.child(WITHOUT_DEFAULTS).iter().flat_map(Setting::elements) {
        if let Some(key) = element.text().filter(|key| shape.key(key).is_none()) {
            let remedy = suggest::remedy(&key, shape.keys.iter().map(|(key, _)| key.as_str()));
            element.error(format!("`{key}` is no key of the partner defaults; {remedy}"));
        }
    }
    for (key, default) in root.node.child(SECTION).iter().flat_map(|it| it.entries()) {
        let Some(own) = partner.child(key).filter(|_| default.is_table()) else { continue };
        if matches!(own.data(), Data::Flag(false)) {
            own.node.is_refused.set(true);
            own.error(format!(
                "cannot be false; to go without the default, write {WITHOUT_DEFAULTS} = [{key:?}]"
            ));
        }
    }
}
