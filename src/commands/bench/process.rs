//! CPU time and memory of processes, from `/proc`.

use std::time::Duration;

use anyhow::Context;

/// Linux reports CPU time in these units, whatever the kernel's own clock.
const TICK: Duration = Duration::from_millis(10);
/// Where user and system time stand among the fields after the process's name.
const CPU_FIELDS: std::ops::Range<usize> = 11..13;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub resident_kib: u64,
    /// Since the process started.
    pub peak_resident_kib: u64,
}

/// The sum over all of `pids`.
pub fn usage(pids: &[u32]) -> anyhow::Result<Usage> {
    pids.iter().try_fold(Usage::default(), |sum, pid| {
        let one =
            read(*pid).with_context(|| format!("no process {pid} is running; correct --pid"))?;
        Ok(Usage {
            cpu: sum.cpu + one.cpu,
            resident_kib: sum.resident_kib + one.resident_kib,
            peak_resident_kib: sum.peak_resident_kib + one.peak_resident_kib,
        })
    })
}

/// The calling thread's CPU time. It lags by at most one tick of the scheduler.
pub fn thread_cpu() -> anyhow::Result<Duration> {
    const PATH: &str = "/proc/thread-self/schedstat";
    let text = std::fs::read_to_string(PATH).with_context(|| format!("cannot read {PATH}"))?;
    let nanoseconds = text.split(' ').next().and_then(|field| field.parse().ok());
    nanoseconds.map(Duration::from_nanos).with_context(|| format!("{PATH} holds no time"))
}

fn read(pid: u32) -> Option<Usage> {
    let file = |name| std::fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
    let stat = file("stat")?;
    let status = file("status")?;
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let ticks: Option<u32> = fields.get(CPU_FIELDS)?.iter().map(|it| it.parse::<u32>().ok()).sum();
    let kib = |label: &str| status.split_once(label)?.1.split_whitespace().next()?.parse().ok();
    Some(Usage {
        cpu: TICK * ticks?,
        resident_kib: kib("\nVmRSS:")?,
        peak_resident_kib: kib("\nVmHWM:")?,
    })
}
