//! Bounded waits.

use std::time::Duration;

use consign_reactor::sleep;
use futures_lite::future::or;

/// A time-out is slept in so many steps, so that a stop of the process uses up only one of them.
pub(crate) const STEPS: u32 = 8;
/// Once a time-out is due, the reactor gets this long to report what has already arrived. After a
/// stop of the process both can be due at once, and then the answer must win.
pub(crate) const LAST_LOOK: Duration = Duration::from_millis(20);

/// `None` if `work` is not done in time. The timer is only set once `work` has to wait.
pub(crate) async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    let expiry = async {
        for _ in 0..STEPS {
            sleep(limit / STEPS).await;
        }
        sleep(LAST_LOOK).await;
        None
    };
    or(async { Some(work.await) }, expiry).await
}
