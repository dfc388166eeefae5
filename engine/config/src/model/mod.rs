//! The sections of the file as serde types. Once read, they have their keys loaded, their paths
//! absolute and every name resolved.
//!
//! The doc comments of their fields are the descriptions in the JSON Schema, so they address those
//! who write the file.

mod algorithms;
mod certificate_choice;
mod certificates;
mod conditions;
mod connection_test;
mod edi_ids;
mod expect_ack;
mod kind_settings;
mod oidc;
mod partner;
mod partner_headers;
mod partner_queue;
mod polling;
mod receipt_hosts;
mod resend;
mod route;
mod router;
mod scope;
mod settings;
mod smtp;
mod source;
mod ssh_keys;
mod station;
mod tags;
mod target;

pub use certificate_choice::{PAIR_GAP_MAX, Purpose};
pub use certificates::{PartnerCertificate, expires_soon};
pub use conditions::{Conditions, Direction, EdiParties, EdiUsage, Mismatch, RouteInput};
pub use connection_test::{
    CONNECTION_TEST_WAIT_MAX, ConnectionReport, ConnectionStep, ConnectionTest, SettingOffer,
    StepResult,
};
pub use edi_ids::EdiId;
pub(crate) use edi_ids::EdiIdIndex;
pub use expect_ack::ExpectAck;
pub use kind_settings::{AnySettings, KindSettings};
pub(crate) use oidc::check_group_scopes;
pub use oidc::{GroupRole, Oidc, is_fit_for_login};
pub use partner::{
    Compress, DigestNames, MicDigest, NoCertificate, Partner, Receipt, TransferEncoding,
};
pub use partner_queue::{PartnerRetry, QueueSettings};
pub use polling::{Polling, is_unfinished_name};
pub use receipt_hosts::ReceiptHost;
pub use resend::Resend;
pub use route::Route;
pub(crate) use route::default_route_name;
pub(crate) use router::{RouteIndex, explain};
pub use router::{RouteVerdict, RoutedTarget, Routing};
pub use settings::{Api, Settings};
pub(crate) use smtp::SmtpKeys;
pub use smtp::{Smtp, SmtpSecurity};
pub use source::{As2Address, Source, SourceSettings};
pub use station::{Station, StationKey};
pub(crate) use tags::warn_of_unknown_tags;
pub use target::{
    As2Overrides, DeliveredStage, QueueKind, Rate, Retry, Stage, Target, TargetSettings,
};
