//! Reading, changing and reloading the configuration, with its keys and certificates.

mod apply;
mod certificate_use;
pub(crate) mod certificates;
mod change;
pub(crate) mod edit;
mod file;
mod key_roll;
mod keys;
mod orphans;
mod sections;
mod station_profile;
mod upload;

pub use self::apply::{apply_config, diff_config};
pub use self::certificate_use::list_certificate_use;
pub use self::certificates::{CertificateFilter, list_certificates};
pub use self::change::{ChangeOutcome, ChangeRequest, Versioned};
pub use self::edit::ReloadError;
pub use self::file::{read_file, reload_config, replace_file};
pub use self::key_roll::{
    add_station_key, retire_station_key, stand_by_station_key, switch_station_key,
};
pub use self::keys::{find_certificate, make_key};
pub use self::sections::{delete_part, put_part, put_routes, read_entries, read_part};
pub use self::station_profile::station_profile;
pub(crate) use self::upload::store_key_file;
pub use self::upload::upload_certificate;
