//! The checked configuration: immutable, with keys loaded, paths absolute and every name resolved.

mod connection;
mod party;
mod route;
mod router;
mod secret;
mod settings;
mod source;
mod target;
mod template;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use smol_str::SmolStr;
use url::Url;

pub use connection::{Auth, BasicAuth, ClientTls, Endpoint, ServerTls, TlsIdentity};
pub use party::{
    Compress, NoCertificate, Partner, PartnerCertificate, Receipt, ReceiptHost, Station,
    StationKey, TransferEncoding,
};
pub use route::{Conditions, Direction, EdiParties, Globs, Mismatch, Route, RouteInput};
pub use router::{DEFAULT_GROUP, RouteVerdict, RoutedTarget, Routing};
pub use secret::{MASK, Secret};
pub use settings::{Api, Settings, Smtp, SmtpSecurity, WrittenDuration};
pub use source::{API_SOURCE, As2Receiver, FilePoller, Source, SourceKind};
pub use target::{
    As2Sender, FileWriter, HttpPoster, QueueKind, Rate, Retry, Stage, Target, TargetKind,
};
pub use template::{Field, Template};

pub(crate) use router::RouteIndex;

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
    /// In the order of the file.
    pub routes: Vec<Route>,
    /// The key, certificate and secret files that were read, which a backup must hold too.
    pub files: Vec<PathBuf>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<crate::Problem>,
    /// It cannot have been in force before this time.
    pub read_at: jiff::Timestamp,
    pub(crate) origin: crate::edit::Origin,
    pub(crate) own_files: crate::folders::OwnFiles,
    pub(crate) stations_by_as2_id: HashMap<SmolStr, Arc<Station>>,
    pub(crate) partners_by_as2_id: HashMap<SmolStr, Arc<Partner>>,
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

    /// Where partners send asynchronous receipts: a receiver's `public_url`, or else the address of
    /// one that listens on a single interface. Enabled receivers come first.
    pub fn receipt_url(&self) -> Option<Url> {
        let receivers = self.sources.values().filter_map(|source| match &source.kind {
            SourceKind::As2Receiver(receiver) => Some((source.enabled, receiver)),
            SourceKind::FilePoller(_) => None,
        });
        receivers
            .filter_map(|(enabled, receiver)| {
                Some(((!enabled, receiver.public_url.is_none()), receiver.url()?))
            })
            .min_by_key(|(rank, _)| *rank)
            .map(|(_, url)| url)
    }
}

const _: () = {
    const fn shared_between_threads<T: Send + Sync>() {}
    shared_between_threads::<Config>();
};
