//! Runs queries of the search index on blocking threads.

use std::sync::Arc;
use std::time::Duration;

use consign_hub::Hub;
use consign_search::{Scope, ScopedSearch, Search, SearchError};
use tokio::sync::Semaphore;

use crate::error::Error;

/// How long a query waits for the index to show the changes that came before it.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(20);
/// Keeps most blocking threads free for other work while the index is behind.
const QUERIES_MAX: usize = 8;

pub(crate) struct Searches {
    hub: Hub,
    queries: Arc<Semaphore>,
    scope: Scope,
}

impl Searches {
    pub fn new(hub: Hub) -> Searches {
        Searches { hub, queries: Semaphore::new(QUERIES_MAX).into(), scope: Scope::All }
    }

    pub fn within(&self, scope: Scope) -> Searches {
        Searches { hub: self.hub.clone(), queries: self.queries.clone(), scope }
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
        let (hub, scope) = (self.hub.clone(), self.scope.clone());
        let ask = move |whole: &dyn Search| match &scope {
            Scope::All => ask(whole),
            scope => ask(&ScopedSearch { whole, scope }),
        };
        Ok(tokio::task::spawn_blocking(move || hub.search(Some(timeout), ask)).await??)
    }
}
