//! The checked configuration, which is immutable.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use smol_str::SmolStr;
use url::Url;

use crate::folders::{self, OwnFiles};
use crate::kinds::Kinds;
use crate::model::{
    Api, Direction, EdiIdIndex, Partner, Route, RouteIndex, RouteInput, RouteVerdict, Routing,
    Settings, Smtp, Source, SourceSettings, Station, Target,
};
use crate::origin::Origin;
use crate::problem::Problem;

/// One reading of the configuration file. A reload makes a new one.
#[derive(Debug)]
pub struct Config {
    pub api: Api,
    pub settings: Settings,
    pub smtp: Option<Smtp>,
    pub stations: BTreeMap<SmolStr, Arc<Station>>,
    pub partners: BTreeMap<SmolStr, Arc<Partner>>,
    pub sources: BTreeMap<SmolStr, Arc<Source>>,
    pub targets: BTreeMap<SmolStr, Arc<Target>>,
    /// Those of the main file, then those of each included one.
    pub routes: Vec<Route>,
    /// The key, certificate and secret files that were read, which a backup must hold too.
    pub files: Vec<PathBuf>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Problem>,
    /// It cannot have been in force before this time.
    pub read_at: jiff::Timestamp,
    /// Which of a cluster's configurations it is, counted from 1. It is 0 unless it is stored there.
    pub stored_version: u64,
    /// The registry that it was read with, for the next reading.
    pub kinds: Kinds,
    /// Only for comparing: each partner has inherited them already.
    pub(crate) partner_defaults: Option<Partner>,
    pub(crate) origin: Origin,
    pub(crate) own_files: OwnFiles,
    pub(crate) stations_by_as2_id: HashMap<SmolStr, Arc<Station>>,
    pub(crate) partners_by_as2_id: HashMap<SmolStr, Arc<Partner>>,
    pub(crate) partners_by_edi_id: EdiIdIndex,
    pub(crate) partners_by_lower_case: HashMap<String, Arc<Partner>>,
    pub(crate) route_index: RouteIndex,
}

impl Config {
    /// AS2 IDs are case-sensitive; pass it unquoted.
    pub fn station_by_as2_id(&self, as2_id: &str) -> Option<&Arc<Station>> {
        self.stations_by_as2_id.get(as2_id)
    }

    /// AS2 IDs are case-sensitive; pass it unquoted.
    pub fn partner_by_as2_id(&self, as2_id: &str) -> Option<&Arc<Partner>> {
        self.partners_by_as2_id.get(as2_id)
    }

    /// The partner whose `edi_ids` name this receiver. Letter case and padding do not count.
    /// `qualifier` is empty if the envelope has none, and then only an ID without one fits.
    pub fn partner_by_edi_id(&self, qualifier: &str, id: &str) -> Option<&Arc<Partner>> {
        self.partners_by_edi_id.find(qualifier, id)
    }

    /// The partner that a folder of `directory = "…/{to}"` is for. Letter case does not count, since
    /// many shares ignore it.
    pub fn partner_by_folder(&self, folder: &str) -> Option<&Arc<Partner>> {
        self.partners
            .get(folder)
            .or_else(|| self.partners_by_lower_case.get(&folder.to_lowercase()))
    }

    /// Where partners send asynchronous receipts: a receiver's `public_url`, or else the address of
    /// one that listens on a single interface. Enabled receivers come first.
    pub fn receipt_url(&self) -> Option<Url> {
        let ranked = self.sources.values().filter_map(|source| {
            let address = source.settings.as2_address()?;
            Some(((!source.enabled, !address.is_public), address.url?))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, url)| url)
    }

    /// Adds a warning about each change against `in_force` that a running hub cannot make.
    pub fn warn_of_changes_that_need_a_restart(&mut self, in_force: &Config, file: &Path) {
        if self.api.listen != in_force.api.listen {
            let warning =
                Problem::new(file, None, "the API moves to its new address at the next start");
            self.warnings.push(Problem { key: "api.listen".into(), ..warning });
        }
    }

    pub fn route(&self, input: &RouteInput<'_>) -> Routing {
        self.route_index.route(&self.routes, input, self.partner_tags(input))
    }

    /// One verdict for each route, in the order of the file.
    pub fn explain(&self, input: &RouteInput<'_>) -> Vec<RouteVerdict> {
        crate::model::explain(&self.routes, input, self.partner_tags(input))
    }

    /// Those of the sender of an inbound message, or of the recipient of an outbound one.
    fn partner_tags(&self, input: &RouteInput<'_>) -> &[SmolStr] {
        let name = match input.direction {
            Direction::Inbound => input.from,
            Direction::Outbound => input.to,
        };
        self.partners.get(name).map_or(&[], |partner| &partner.tags)
    }

    /// Why a source must not take files from its directory as that is now, if it must not. A link
    /// can have been changed since the configuration was checked. This blocks on the directory.
    pub fn danger_of_polling(&self, source: &dyn SourceSettings) -> Option<String> {
        folders::danger_of_polling(&self.own_files, source)
    }
}

const _: () = {
    const fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<Config>();
};
