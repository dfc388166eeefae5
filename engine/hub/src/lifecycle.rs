//! Changes the configuration in force, and stops the hub.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use consign_config::Config;
use futures_lite::future::block_on;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::ActiveConfig;

/// What is in flight gets this long to finish when a source or the hub stops.
pub const STOP_GRACE: Duration = Duration::from_secs(8);

impl Hub {
    /// Puts a configuration in force. A source that cannot start shows so among the services.
    pub async fn apply_config(&self, config: Arc<Config>) -> Result<(), HubError> {
        self.change_active(move |hub, active| {
            hub.keep_certificates(&config)?;
            active.config = config;
            Ok(())
        })
        .await
    }

    /// Takes no new work, gives what is in flight a few seconds, and seals what is stored. Attempts
    /// that have not ended by then are queued again at the next start.
    pub async fn drain(&self) -> Result<(), HubError> {
        let started = Instant::now();
        self.change_active(|_, active| {
            active.is_draining = true;
            Ok(())
        })
        .await?;
        self.end_attempts(STOP_GRACE.saturating_sub(started.elapsed())).await?;
        self.seal().await
    }

    /// The last step of a stop, after [`Hub::drain`]. It blocks.
    pub fn save_before_exit(&self) {
        self.close();
        // A failure is logged, and no message depends on this.
        let _ = self.save_alerts();
    }

    /// Must come before any message can use them. It blocks.
    pub fn keep_certificates(&self, config: &Config) -> Result<(), HubError> {
        let own = config.stations.values().flat_map(|station| station.decryption_keys());
        let theirs =
            config.partners.values().flat_map(|partner| partner.verification_certificates());
        for certificate in own.map(|key| key.certificate()).chain(theirs) {
            self.keep_certificate(certificate)?;
        }
        Ok(())
    }

    /// `change` may block. It runs on a thread of its own, and so to its end.
    pub(crate) async fn change_active(
        &self,
        change: impl FnOnce(&Hub, &mut ActiveConfig) -> Result<(), HubError> + Send + 'static,
    ) -> Result<(), HubError> {
        let hub = self.clone();
        let (sender, receiver) = oneshot::async_channel();
        std::thread::spawn(move || drop(sender.send(hub.change_active_blocking(change))));
        receiver.await.map_err(|_| HubError::Stopping)?
    }

    pub(crate) fn change_active_blocking<T>(
        &self,
        change: impl FnOnce(&Hub, &mut ActiveConfig) -> Result<T, HubError>,
    ) -> Result<T, HubError> {
        let _changing = self.0.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut active = (**self.0.active.load()).clone();
        let before = active.config.clone();
        let result = change(self, &mut active)?;
        self.0.active.store(Arc::new(active));
        self.0.claims.wake_all();
        self.maintain(&self.config());
        if self.cluster().is_none() {
            return block_on(self.restart_services(&before)).map(|()| result);
        }
        let leased = self.leased_pollers();
        block_on(self.restart_services(&before))?;
        let followed = Some(self.leased_pollers()).filter(|now| *now == leased);
        self.health().followed_leases = followed;
        self.wait_for_folder_checks();
        Ok(result)
    }

    async fn restart_services(&self, before: &Config) -> Result<(), HubError> {
        // A port is free only once every shard has let go of it, so all stop before any starts.
        self.stop_outdated_services().await?;
        self.drop_outdated_reports(before);
        let failures = BTreeMap::from_iter(self.start_services().await?);
        let before = std::mem::replace(&mut self.health().failed_sources, failures.clone());
        for (source, cause) in &failures {
            if before.get(source) != Some(cause) {
                tracing::error!(%source, "the source cannot start: {cause}");
            }
        }
        Ok(())
    }
}
