//! Outboxes, inboxes, and the routes that join them to partners.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use toml_edit::{InlineTable, Value, value};

use crate::draft::{ImportDraft, list, table};
use crate::openas2::{Installation, Partnership, Poller, Settings, is_template, translate};
use crate::sides::Sides;

pub const TYPE_VARIES: &str = "a content type that varies by message is left out; Consign \
                               recognises X12, EDIFACT and XML, or sends the partner's `content_type`";
const RESEND_DELAY_SECONDS_DEFAULT: i64 = 900;
const EXCLUDING_FILTERS: [&str; 2] = ["fileextensionexcludefilter", "filenameexcluderegexfilter"];
const INBOX_FIELDS: [(&str, &str); 11] = [
    ("msg.sender.as2_id", "{from}"),
    ("msg.receiver.as2_id", "{to}"),
    ("msg.headers.as2-from", "{from}"),
    ("msg.headers.as2-to", "{to}"),
    ("msg.headers.message-id", "{as2_message_id}"),
    ("msg.content-disposition.filename", "{file_name}"),
    ("msg.attributes.filename", "{file_name}"),
    ("date.yyyy-MM-dd", "{date}"),
    // Other dates, random numbers and hashes are there to tell files apart, as the ID does.
    ("date.", "{id}"),
    ("rand.", "{id}"),
    ("msg.hash.", "{id}"),
];

/// For each station, its partners.
type Pairs<'a> = BTreeMap<&'a String, BTreeSet<&'a String>>;

pub fn add(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    outboxes(from, sides, draft)?;
    inboxes(from, sides, draft)?;
    senders(from, sides, draft)
}

fn outboxes(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    let outbound = from.partnerships.iter().filter(|it| sides.is_outbound(it));
    let by_ids: BTreeMap<_, _> = outbound.map(|it| (it.ids(), it)).collect();
    let mut polled = BTreeSet::new();
    for Poller { settings, ids } in &from.pollers {
        let Some(partnership) = ids.as_ref().and_then(|ids| by_ids.get(ids)) else {
            let text = match ids {
                Some(_) => "a poller is left out, as no partnership from our side matches it",
                None => {
                    "a poller that reads the parties from file names is left out; make a \
                         file-poller for each partner, with a `file_name` pattern"
                }
            };
            settings.leave_out(text, &mut draft.report);
            continue;
        };
        let directory =
            from.directory(settings.require("outboxdir")?, &settings.place, &mut draft.report);
        let (station, partner) =
            (sides.name(&partnership.sender), sides.name(&partnership.receiver));
        let mut entry = table([
            ("type", "file-poller".into()),
            ("directory", (&directory).into()),
            ("from", station.into()),
            ("to", partner.into()),
        ]);
        if let Some(seconds) = settings.number("interval")?.filter(|&seconds| seconds > 0) {
            entry["interval"] = value(format!("{seconds}s"));
        }
        let content_type = from.setting_or_property(&partnership.settings, "content_type")?;
        match content_type.as_deref().or(settings.get("mimetype")?) {
            Some(text) if is_template(text) => {
                draft.report.note(&partnership.settings.place, TYPE_VARIES);
            }
            Some(text) => entry["content_type"] = value(text),
            None => {}
        }
        let extensions = settings.get("fileextensionfilter")?;
        if let Some(extensions) = extensions {
            let patterns = extensions.split(',').map(|end| format!("*.{}", end.trim()));
            entry["file_name"] = value(Value::from_iter(patterns));
        }
        if !settings.is("sendfilename", "true")? {
            draft.report.note(&settings.place, "file names are now sent to the partner");
        }
        let is_shared = !polled.insert((directory.clone(), extensions));
        if let Some(why) = why_disabled(settings, is_shared)? {
            entry["enabled"] = value(false);
            draft.report.note(&settings.place, format!("the poller is disabled, as {why}"));
        }
        let name = draft.add("sources", &format!("outbox-{partner}"), entry);
        draft.report.paths.push(format!("Polls:    {directory} ({name})"));
    }
    Ok(())
}

/// A file that was sent by mistake cannot be called back.
fn why_disabled(settings: &Settings, is_shared: bool) -> Result<Option<String>> {
    for filter in EXCLUDING_FILTERS {
        if settings.get(filter)?.is_some() {
            return Ok(Some(format!(
                "`{filter}` has no counterpart; name the files to send in `file_name`, and enable it"
            )));
        }
    }
    Ok(is_shared.then(|| "another one takes the same files; give it its own directory".into()))
}

fn inboxes(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    let mut inboxes = BTreeMap::<_, Pairs>::new();
    for partnership in from.partnerships.iter().filter(|it| sides.is_inbound(it)) {
        let (settings, mut modules) =
            (&partnership.settings, from.modules("MessageFileModule").peekable());
        if modules.peek().is_none() {
            let text = "no MessageFileModule stores their documents; add a target and a route";
            draft.report.note(&settings.place, text);
        }
        for module in modules {
            let default = module.require("filename")?;
            let template = settings.get("store_received_file_to")?.unwrap_or(default);
            let template = partnership.fill_in_all_but_ids(template);
            let path = translate(&template, &INBOX_FIELDS, &settings.place, &mut draft.report);
            let path = from.directory(&path, &settings.place, &mut draft.report);
            let partners =
                inboxes.entry(path).or_default().entry(sides.name(&partnership.receiver));
            partners.or_default().insert(sides.name(&partnership.sender));
        }
    }
    for (path, pairs) in inboxes {
        let fixed = &path[..path.find('{').unwrap_or(path.len())];
        let (directory, file_name) = path.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
        let entry = table([
            ("type", "file-writer".into()),
            ("directory", directory.into()),
            ("file_name", file_name.into()),
        ]);
        let name = draft.add("targets", "inbox", entry);
        draft.report.paths.push(format!("Writes:   {path} ({name})"));
        routes("inbound", ["to", "from"], &pairs, &name, draft);
    }
    Ok(())
}

/// Retries are a target's, so partners with the same number of attempts share one.
fn senders(from: &Installation, sides: &Sides, draft: &mut ImportDraft) -> Result<()> {
    let mut senders = BTreeMap::<_, Pairs>::new();
    for partnership in from.partnerships.iter().filter(|it| sides.is_outbound(it)) {
        let pairs = senders.entry(attempts(partnership, from)?).or_default();
        let partners = pairs.entry(sides.name(&partnership.sender)).or_default();
        partners.insert(sides.name(&partnership.receiver));
    }
    let delay = from.modules("DirectoryResenderModule").next().map(|it| it.number("resenddelay"));
    let delay = delay.transpose()?.flatten().unwrap_or(RESEND_DELAY_SECONDS_DEFAULT).max(1);
    for (attempts, pairs) in senders {
        let retry = InlineTable::from_iter([
            ("attempts", Value::from(attempts)),
            ("interval", format!("{delay}s").into()),
            ("backoff", 1.0.into()),
            ("max_interval", format!("{delay}s").into()),
        ]);
        let entry = table([("type", "as2-sender".into()), ("retry", retry.into())]);
        let name = draft.add("targets", "partners", entry);
        routes("outbound", ["from", "to"], &pairs, &name, draft);
    }
    Ok(())
}

fn attempts(partnership: &Partnership, from: &Installation) -> Result<i64> {
    let endless = i64::from(u32::MAX);
    let general = from.processor.number("resend_max_retries")?;
    let retries = partnership.settings.number("resend_max_retries")?.or(general);
    Ok(retries.filter(|&retries| retries >= 0).map_or(endless, |retries| retries + 1))
}

fn routes(
    direction: &str,
    keys: [&str; 2],
    pairs: &Pairs<'_>,
    target: &String,
    draft: &mut ImportDraft,
) {
    for (&station, partners) in pairs {
        draft.add_route(table([
            ("direction", direction.into()),
            (keys[0], station.into()),
            (keys[1], list(partners.iter().copied())),
            ("targets", list([target])),
        ]));
    }
}
