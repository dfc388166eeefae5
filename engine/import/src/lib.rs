//! Turns an OpenAS2 installation into `consign.toml` and its key files.
//!
//! Each setting that is read is ticked off, and the [`ImportReport`] lists the rest. So a setting that
//! this crate has never heard of is still not lost in silence.

mod draft;
mod folders;
mod keys;
mod listeners;
mod openas2;
mod partners;
mod report;
mod sides;
mod stations;

use std::path::PathBuf;

use consign_config::Kinds;

pub use report::ImportReport;

use draft::ImportDraft;
use openas2::Installation;
use sides::Sides;
use stations::Stations;

/// What to import, and where to.
#[derive(Debug, Default)]
pub struct Options {
    /// The installation, its `config` directory, or `config.xml` itself.
    pub installation: PathBuf,
    /// Overrides the properties in `config.xml`. The default is `openas2.properties` beside it.
    pub properties: Option<PathBuf>,
    /// The names or AS2 IDs of our own side. If empty, they are inferred.
    pub stations: Vec<String>,
    pub out: PathBuf,
}

/// Writes nothing unless the result passes `consign check` with `kinds` and overwrites no file.
pub fn import_openas2(options: &Options, kinds: &Kinds) -> anyhow::Result<ImportReport> {
    let installation = Installation::read(&options.installation, options.properties.as_deref())?;
    let sides = Sides::new(&installation, &options.stations)?;
    let mut draft = ImportDraft::new(kinds);
    let stations = Stations::add(&installation, &sides, &mut draft)?;
    partners::add(&installation, &sides, &stations, &mut draft)?;
    listeners::add(&installation, &sides, &mut draft)?;
    folders::add(&installation, &sides, &mut draft)?;
    installation.list_the_rest(&mut draft.report)?;
    draft.report.stations_because = sides.because;
    draft.save(&options.out)
}
