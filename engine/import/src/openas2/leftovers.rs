//! Lists whatever the import has not read.

use anyhow::Result;

use super::{Installation, Settings};
use crate::ImportReport;

pub const NO_COUNTERPART: &str = "left out, as Consign has no counterpart";

/// Their work is carried over, so only their unread attributes are reported.
const CARRIED_MODULES: [&str; 6] = [
    "AS2SenderModule",
    "MDNSenderModule",
    "AS2ReceiverModule",
    "AS2MDNReceiverModule",
    "MessageFileModule",
    "DirectoryResenderModule",
];

/// Switched off, these do what Consign does.
const FLAGS: [&str; 6] = [
    "prevent_canonicalization_for_mic",
    "remove_cms_algorithm_protection_attrib",
    "resend_requires_new_message_id",
    "set_content_transfer_encoding_http_header",
    "use_dynamic_content_type_mapping",
    "process_files_in_parallel",
];

impl Installation {
    pub fn list_the_rest(&self, report: &mut ImportReport) -> Result<()> {
        self.list_unfinished_work(report)?;
        for module in self.modules.iter().filter(|it| !CARRIED_MODULES.contains(&it.class())) {
            module.leave_out(what_replaces_module(module.class()), report);
        }
        let partnerships = self.partnerships.iter().map(|partnership| &partnership.settings);
        let pollers = self.pollers.iter().map(|poller| &poller.settings);
        let general = [&self.processor].into_iter().chain(&self.modules).chain(&self.others);
        general.chain(partnerships).chain(pollers).for_each(|it| list_unread(it, report));
        self.left_out.iter().for_each(|(place, why)| report.note(place, why));
        let unused = self.variables.unused_properties();
        if !unused.is_empty() {
            report.note("the properties", format!("not carried over: {}", unused.join(", ")));
        }
        Ok(())
    }

    /// OpenAS2 keeps it as serialised Java objects.
    fn list_unfinished_work(&self, report: &mut ImportReport) -> Result<()> {
        let pending = ["pendingMDN", "pendingMDNinfo"].map(|name| (&self.processor, name));
        let resends = self.modules("DirectoryResenderModule").map(|module| (module, "resenddir"));
        for (settings, name) in pending.into_iter().chain(resends) {
            let Some(directory) = settings.get(name)?.map(|path| self.path(path)) else { continue };
            let mut entries = directory.read_dir().into_iter().flatten().flatten();
            if entries.any(|entry| entry.path().is_file()) {
                let text =
                    "unfinished work cannot be moved; let OpenAS2 finish it before you switch";
                report.note(&directory.to_string_lossy(), text);
            }
        }
        Ok(())
    }
}

fn list_unread(settings: &Settings, report: &mut ImportReport) {
    for (name, value) in settings.unread() {
        let is = |expected| value.is_some_and(|value| value.trim().eq_ignore_ascii_case(expected));
        if !(FLAGS.contains(&name) && is("false") || name == "protocol" && is("as2")) {
            report.note(&settings.place, format!("`{name}` {}", what_replaces_attribute(name)));
        }
    }
}

fn what_replaces_module(class: &str) -> &'static str {
    match class {
        "DbTrackingModule" => "the tracking database is left out; Consign's history starts empty",
        "MDNFileModule" => "receipts are not written to files; each is a stage of its message",
        "HealthCheckModule" => "health is now at /healthz and /readyz on the API's port",
        "RestCommandProcessor" | "StreamCommandProcessor" | "SocketCommandProcessor" => {
            "OpenAS2's commands are left out; use Consign's console and REST API"
        }
        _ => NO_COUNTERPART,
    }
}

fn what_replaces_attribute(name: &str) -> &'static str {
    match name {
        "errordir" | "errorformat" | "stored_error_filename" => {
            "is not used; failed messages stay in Consign, with their cause"
        }
        "sentdir" | "stored_sent_filename" => {
            "is not used; for copies, add a file-writer to the outbound route"
        }
        "header" => "is not used; a file-writer with stage = \"headers\" writes them",
        "tempdir" => "is not used; a file in the making is in the inbox, with a dot first",
        "prevent_chunking" | "no_chunked_max_size" => "is not needed; Consign never sends chunks",
        "resend_requires_new_message_id" => "is not used; a retry repeats its Message-ID",
        "custom_mime_header_names_from_filename" => {
            "is not carried over; a partner's `headers` are the same for every message"
        }
        "use_dynamic_content_type_mapping" => {
            "is not carried over; give each file-poller a `file_name` pattern and a `content_type`"
        }
        _ => "is not carried over",
    }
}
