//! `consign cluster import`.

use std::process::ExitCode;

use anyhow::Context;
use consign_cluster::Import;
use consign_config::Config;
use consign_control::{Collection, Control, ControlStore, Write};
use consign_hub::SharedConfig;
use consign_log::DataDir;

use crate::client::output::print;
use crate::commands::Location;
use crate::commands::serve::cluster_settings;
use crate::commands::storage::{messages, with_progress};

const AUDIT_PAGE: usize = 1000;

/// Move a stopped hub into an empty cluster
///
/// Every message keeps its ID, history, repeat key and unfinished deliveries. The configuration with
/// its keys, the users and the audit list go along. An import that breaks off can be run again. Once
/// it has finished, the old data directory refuses to run. It needs CONSIGN_CLUSTER_SECRET.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
    /// The cluster's PostgreSQL database
    #[arg(long, value_name = "URL", env = "CONSIGN_CLUSTER", hide_env_values = true)]
    cluster: String,
    /// Where the cluster keeps large content: s3://BUCKET/PREFIX or file:///DIRECTORY
    #[arg(long, value_name = "URL", env = "CONSIGN_BLOBS")]
    blobs: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let data = DataDir::open(&args.location.data)?;
    data.check_is_not_moved()?;
    let config_path = std::path::absolute(args.location.config_path())?;
    consign_config::finish_change(&config_path)?;
    let config = Config::read(&config_path, consign_connectors::registry().kinds())?;
    let old_control = consign_runtime::open_control(&data)?;

    let begin = || {
        let settings = cluster_settings(args.cluster);
        anyhow::Ok((Import::begin(&settings, &args.blobs, data.manifest().hash_key)?, 0_u64))
    };
    let (mut import, count) = with_progress(|progress| {
        consign_tools::export(&data, progress, begin, |(import, count), message| {
            *count += u64::from(message.state.status().is_some());
            Ok(import.add(message, &data.blobs_path())?)
        })
    })?;
    import.flush()?;
    let control = import.control();
    copy_records(&*old_control, &control)?;
    copy_audit(&*old_control, &control)?;
    copy_certificates(&data, &control)?;
    SharedConfig::seed(&control, &config)?;

    // First, so that there is no moment at which both could run.
    data.mark_as_moved()?;
    import.finish().with_context(|| {
        format!(
            "the import's last step failed; unless a node starts, remove moved-to-cluster from {} \
             and run the import again",
            data.path().display()
        )
    })?;
    print(&format!(
        "Imported {}. Start the nodes with `consign serve --cluster`.",
        messages(count)
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn copy_records(old: &dyn ControlStore, new: &Control) -> anyhow::Result<()> {
    for collection in
        Collection::BACKED_UP.into_iter().chain([Collection::Jobs, Collection::JobPlans])
    {
        for (key, value) in old.list(collection)? {
            new.store().write(&[Write { collection, key: &key, value: Some(value) }])?;
        }
    }
    Ok(())
}

/// Oldest first, so that they keep their order.
fn copy_audit(old: &dyn ControlStore, new: &Control) -> anyhow::Result<()> {
    let last = old.audit(None, None, 1)?.first().map_or(0, |(number, _)| *number);
    for first in (1..=last).step_by(AUDIT_PAGE) {
        let page = old.audit(None, Some(first + AUDIT_PAGE as u64), AUDIT_PAGE)?;
        let page = page.into_iter().rev().filter(|(number, _)| *number >= first);
        new.store().add_to_audit(&Vec::from_iter(page.map(|(_, record)| record)))?;
    }
    Ok(())
}

/// Evidence needs those that have left the configuration too.
fn copy_certificates(data: &DataDir, new: &Control) -> anyhow::Result<()> {
    let directory = data.certificates_path();
    if !directory.try_exists()? {
        return Ok(());
    }
    for entry in std::fs::read_dir(&directory)
        .with_context(|| format!("cannot list {}", directory.display()))?
    {
        let path = entry?.path();
        let name = path.file_name().and_then(|name| name.to_str());
        let Some(key) = name.and_then(|name| name.strip_suffix(".der")) else { continue };
        let der =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        new.store().write(&[Write {
            collection: Collection::Certificates,
            key,
            value: Some(der),
        }])?;
    }
    Ok(())
}
