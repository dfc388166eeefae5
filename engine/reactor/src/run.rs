//! Makes the calling thread a reactor.

use std::io;

use crate::backend::{Backend, CURRENT};
use crate::{cpu, glommio_timers, periodic_wakeup};

/// Buffers that glommio registers with the kernel. Larger reads and writes get ordinary memory.
const IO_MEMORY_BYTES: usize = 1 << 20;

/// Runs `work`, and the tasks that it spawns, until `work` ends.
pub fn run<T>(backend: Backend, work: impl Future<Output = T>) -> io::Result<T> {
    CURRENT.set(Some(backend));
    let work = async {
        cpu::start();
        work.await
    };
    match backend {
        Backend::IoUring => {
            let executor =
                glommio::LocalExecutorBuilder::default().io_memory(IO_MEMORY_BYTES).make();
            executor.map_err(|error| io::Error::other(error.to_string()))?.run(async {
                glommio_timers::reset();
                let _wakeup = periodic_wakeup::start().await?;
                Ok(work.await)
            })
        }
        Backend::Epoll => {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            Ok(builder.enable_all().build_local(Default::default())?.block_on(work))
        }
    }
}
