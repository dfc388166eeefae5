//! The run itself: who sends when, and what is counted.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use bytes::Bytes;
use hdrhistogram::Histogram;
use http::Response;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::args::{LoadArgs, Profile, RUN_DEFAULT};
use super::client::{Client, Connection};
use super::messages::Messages;
use super::process::{self, Usage};
use super::receipts;

/// Keeps a dead server from being hammered with connections.
const PAUSE_AFTER_BROKEN_CONNECTION: Duration = Duration::from_millis(100);
/// How late tokio's timer fires by design. That much is not the server's doing.
const TIMER_SLACK: Duration = Duration::from_millis(2);
/// A sender that waits for its turn looks this often whether the run was interrupted.
const NAP_MAX: Duration = Duration::from_secs(1);
const LATENCY_MAX: Duration = Duration::from_hours(24);
const CAUSES_MAX: usize = 10;
/// Requests that were never sent enter the histogram in at most this many steps.
const UNSENT_STEPS_MAX: u64 = 10_000;

/// How often each thing went wrong.
#[derive(Default, serde::Serialize)]
pub struct Causes(pub BTreeMap<String, u64>);

impl Causes {
    fn add(&mut self, cause: String) {
        let has_room = self.0.len() < CAUSES_MAX || self.0.contains_key(&cause);
        *self.0.entry(if has_room { cause } else { "other causes".into() }).or_default() += 1;
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }
}

pub struct Outcome {
    pub elapsed: Duration,
    pub acknowledged: u64,
    /// Due at the fixed rate, but every connection was still busy when the run ended.
    pub unsent: u64,
    pub errors: Causes,
    pub latency_micros: Histogram<u64>,
    pub sampled: usize,
    pub sample_faults: Causes,
    pub client_cpu: Duration,
    /// Its `cpu` is that of the run alone. Absent without `--pid`, or if the server has gone.
    pub server: Option<Usage>,
}

struct Tally {
    acknowledged: u64,
    last_acknowledged: Instant,
    errors: Causes,
    latency_micros: Histogram<u64>,
    sample: Vec<(u64, Response<Bytes>)>,
    sample_max: usize,
    id_file: Option<BufWriter<File>>,
}

struct Schedule {
    start: Instant,
    end: Cell<Option<Instant>>,
    count: u64,
    rate: Option<f64>,
    taken: Cell<u64>,
}

struct Run {
    client: Client,
    messages: Messages,
    profile: Profile,
    reconnect: bool,
    timeout: Duration,
    schedule: Schedule,
    tally: RefCell<Tally>,
}

pub async fn run(args: &LoadArgs, client: Client, messages: Messages) -> anyhow::Result<Outcome> {
    let tally = RefCell::new(Tally::new(args)?);
    let connections = connect_all(args, &client).await?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let own_pid = [std::process::id()];
    let client_before = process::usage(&own_pid)?;
    let server_before = process::usage(&args.pid)?;
    let schedule = Schedule::new(args);
    let run = Rc::new(Run {
        client,
        messages,
        profile: args.profile,
        reconnect: args.reconnect,
        timeout: args.timeout,
        schedule,
        tally,
    });

    let interrupted = run.clone();
    spawn_local(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        interrupted.schedule.end.set(Some(interrupted.schedule.end_so_far()));
    });
    let mut senders = JoinSet::new();
    for connection in connections {
        senders.spawn_local(run.clone().send_all(connection));
    }
    let written = senders.join_all().await.into_iter().collect::<std::io::Result<()>>();
    // After an interruption, senders that were waiting for their turn end late.
    let elapsed =
        run.schedule.end_so_far().max(run.tally.borrow().last_acknowledged) - run.schedule.start;
    let client_cpu = process::usage(&own_pid)?.cpu - client_before.cpu;
    let unsent = run.schedule.record_unsent(&mut run.tally.borrow_mut().latency_micros);

    sleep(args.settle.unwrap_or_default()).await;
    let server = process::usage(&args.pid).ok().filter(|_| !args.pid.is_empty());
    let mut tally = run.tally.borrow_mut();
    let flushed = tally.id_file.as_mut().map_or(Ok(()), Write::flush);
    written.and(flushed).context("cannot write the acknowledged Message-IDs")?;
    Ok(Outcome {
        elapsed,
        acknowledged: tally.acknowledged,
        unsent,
        errors: std::mem::take(&mut tally.errors),
        latency_micros: tally.latency_micros.clone(),
        sampled: tally.sample.len(),
        sample_faults: tally.verify_sample(&run.messages),
        client_cpu,
        server: server
            .map(|after| Usage { cpu: after.cpu.saturating_sub(server_before.cpu), ..after }),
    })
}

async fn connect_all(args: &LoadArgs, client: &Client) -> anyhow::Result<Vec<Connection>> {
    let mut connections = Vec::new();
    for _ in 0..args.connections {
        let connection = timeout(args.timeout, client.connect()).await;
        let connection = connection.unwrap_or_else(|_| Err(anyhow!("no answer in time")));
        let server = || args.url.origin().ascii_serialization();
        connections.push(connection.with_context(|| format!("cannot connect to {}", server()))?);
    }
    Ok(connections)
}

impl Run {
    async fn send_all(self: Rc<Self>, connection: Connection) -> std::io::Result<()> {
        let mut connection = Some(connection);
        while let Some((number, began)) = self.schedule.next_turn().await {
            let id = self.messages.id(number);
            let post = self.client.post(&mut connection, self.messages.get(number), &id);
            let answer = match timeout(self.timeout, post).await {
                Ok(Ok(answer)) => self.check(&answer, &id).map(|()| answer),
                Ok(Err(error)) => Err(error.root_cause().to_string()),
                Err(_) => Err("no answer in time".to_owned()),
            };
            match answer {
                Ok(answer) => {
                    self.tally.borrow_mut().acknowledge(number, &id, answer, began.elapsed())?
                }
                Err(cause) => self.tally.borrow_mut().errors.add(cause),
            }
            if connection.is_none() {
                sleep(PAUSE_AFTER_BROKEN_CONNECTION).await;
            }
            if self.reconnect {
                connection = None;
            }
        }
        Ok(())
    }

    fn check(&self, answer: &Response<Bytes>, id: &str) -> Result<(), String> {
        match self.profile {
            Profile::Secure | Profile::Plain => receipts::check(answer, id),
            Profile::Rest => receipts::check_created(answer),
        }
    }
}

impl Schedule {
    fn new(args: &LoadArgs) -> Self {
        let start = Instant::now();
        let length = args.seconds.or(args.count.is_none().then_some(RUN_DEFAULT));
        Self {
            start,
            end: Cell::new(length.map(|length| start + length)),
            count: args.count.unwrap_or(u64::MAX),
            rate: args.rate,
            taken: Cell::new(0),
        }
    }

    fn due(&self, number: u64) -> Option<Instant> {
        self.rate.map(|rate| self.start + Duration::from_secs_f64(number as f64 / rate))
    }

    fn is_over_at(&self, time: Instant) -> bool {
        self.end.get().is_some_and(|end| time >= end)
    }

    fn end_so_far(&self) -> Instant {
        let now = Instant::now();
        self.end.get().map_or(now, |end| end.min(now))
    }

    /// Waits until the next message is due, and gives its number and the time its clock starts.
    ///
    /// A message that had to wait for a free connection is timed from when it was due. Otherwise a
    /// stall would slow the senders down and so hide itself.
    async fn next_turn(&self) -> Option<(u64, Instant)> {
        let number = self.taken.get();
        let now = Instant::now();
        if number >= self.count || self.is_over_at(now) {
            return None;
        }
        self.taken.set(number + 1);
        let due = self.due(number).unwrap_or(now);
        if due <= now {
            return Some((number, due));
        }
        while !self.is_over_at(due) {
            let now = Instant::now();
            if now >= due {
                return Some((number, now.min(due + TIMER_SLACK)));
            }
            sleep_until(due.min(now + NAP_MAX)).await;
        }
        None
    }

    /// Counts what was due but not sent, and records how long each had waited by the end.
    fn record_unsent(&self, latency_micros: &mut Histogram<u64>) -> u64 {
        let Some(rate) = self.rate else { return 0 };
        let length = self.end_so_far() - self.start;
        let due = ((length.as_secs_f64() * rate).ceil() as u64).min(self.count);
        let unsent = due.saturating_sub(self.taken.get());
        let step = unsent.div_ceil(UNSENT_STEPS_MAX).max(1);
        for number in (self.taken.get()..due).step_by(step as usize) {
            let waited = self.due(number).map_or(Duration::ZERO, |due| due.elapsed());
            latency_micros.saturating_record_n(waited.as_micros() as u64, step.min(due - number));
        }
        unsent
    }
}

impl Tally {
    fn new(args: &LoadArgs) -> anyhow::Result<Self> {
        let create = |path: &std::path::PathBuf| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        Ok(Self {
            acknowledged: 0,
            last_acknowledged: Instant::now(),
            errors: Causes::default(),
            latency_micros: Histogram::new_with_max(LATENCY_MAX.as_micros() as u64, 3)?,
            sample: Vec::new(),
            sample_max: if args.profile == Profile::Rest { 0 } else { args.sample.into() },
            id_file: args.acknowledged.as_ref().map(create).transpose()?.map(BufWriter::new),
        })
    }

    fn acknowledge(
        &mut self,
        number: u64,
        id: &str,
        answer: Response<Bytes>,
        latency: Duration,
    ) -> std::io::Result<()> {
        self.acknowledged += 1;
        self.last_acknowledged = Instant::now();
        self.latency_micros.saturating_record(latency.as_micros() as u64);
        // Each answer is as likely as any other to be in the sample at the end.
        if self.sample.len() < self.sample_max {
            self.sample.push((number, answer));
        } else if let Some(slot) = self.sample.get_mut(fastrand::u64(..self.acknowledged) as usize)
        {
            *slot = (number, answer);
        }
        self.id_file.as_mut().map_or(Ok(()), |file| writeln!(file, "{id}"))
    }

    fn verify_sample(&self, messages: &Messages) -> Causes {
        let mut faults = Causes::default();
        let verdicts =
            self.sample.iter().map(|(number, answer)| receipts::verify(answer, *number, messages));
        verdicts.filter_map(Result::err).for_each(|fault| faults.add(fault));
        faults
    }
}
