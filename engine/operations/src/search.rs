//! Runs queries of the search index on blocking threads.

use std::time::Duration;

use consign_hub::Hub;
use consign_search::{Search, SearchError};
use tokio::sync::Semaphore;

use crate::error::Error;

/// How long a query waits for the index to show the changes that came before it.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(20);
/// Keeps most blocking threads free for other work while the index is behind.
const QUERIES_MAX: usize = 8;

pub(crate) struct Searches {
    hub: Hub,
    queries: Semaphore,
}

impl Searches {
    pub fn new(hub: Hub) -> Searches {
        Searches { hub, queries: Semaphore::new(QUERIES_MAX) }
    }

    /// Asks the index, once that shows every change that has been answered.
    pub async fn query<T: Send + 'static>(
        &self,
        ask: impl Fn(&dyn Search) -> Result<T, SearchError> + Send + 'static,
    ) -> Result<T, Error> {
        self.query_within(SEARCH_TIMEOUT, ask).await
    }

    pub async fn query_within<T: Send + 'static>(
        &self,
        timeout: Duration,
        ask: impl Fn(&dyn Search) -> Result<T, SearchError> + Send + 'static,
    ) -> Result<T, Error> {
        let _permit = self.queries.acquire().await;
        let hub = self.hub.clone();
        Ok(tokio::task::spawn_blocking(move || hub.search(Some(timeout), ask)).await??)
    }
}
