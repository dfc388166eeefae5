//! `cargo bench -p consign-benches`
#![allow(clippy::unwrap_used)]

use std::hint::black_box;
use std::time::{Duration, Instant};

use consign_as2::{Encryption, Outbound, Part, PartInfo, Policy, ReceiptWanted, Request, Signing};
use consign_cms::{Identity, KeyKind};
use consign_config::{Config, Kinds, Texts};
use consign_core::Wheel;
use consign_log::{FsDisk, Replay, Segments};
use consign_model::{
    Change, ChangeKind, Content, Direction, Event, Facts, Line, MessageId, State, Time,
};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use futures_lite::future::block_on;
use jiff::Timestamp;

fn as2(criterion: &mut Criterion) {
    consign_cms::init();
    let now = Timestamp::now();
    let identity = |name| Identity::self_signed(name, now, 1, KeyKind::Rsa2048).unwrap();
    let (hub, acme) = (identity("HUB"), identity("ACME"));
    let mut outbound = Outbound::new("ACME", "HUB", "<1@acme>", now);
    outbound.receipt = Some(ReceiptWanted { signed: true, url: None });
    outbound.sign = Some(Signing {
        identity: acme.clone(),
        digest: Default::default(),
        scheme: Default::default(),
    });
    outbound.encrypt = Some(Encryption {
        recipient: hub.certificate().clone(),
        cipher: Default::default(),
        key_transport: Default::default(),
        gcm_wrapping: Default::default(),
    });
    let policy = || Policy {
        identities: vec![hub.clone()],
        certificates: vec![acme.certificate().clone()],
        ..Policy::new(now)
    };
    for (name, size) in [("4 KiB", 4 << 10), ("16 MiB", 16 << 20)] {
        let content =
            std::iter::repeat_with(|| fastrand::alphanumeric() as u8).take(size).collect();
        let info = PartInfo { content_type: "application/edi-x12".into(), file_name: None };
        let parts = [Part { info, content }];
        let packed = consign_as2::pack(&outbound, &parts).unwrap().0;
        let request = Request::new(packed.headers).unwrap();
        let mut group = criterion.benchmark_group(format!("secure {name}"));
        group.throughput(Throughput::Bytes(size as u64)).sample_size(20);
        group.bench_function("pack", |timer| {
            timer.iter(|| consign_as2::pack(&outbound, &parts).unwrap())
        });
        group.bench_function("unpack", |timer| {
            timer.iter(|| consign_as2::unpack(&request, &packed.body, policy()).unwrap())
        });
    }
}

/// Times the appends alone; the commits between them are the disk's work.
fn log_append(criterion: &mut Criterion) {
    let mut facts = Facts::new(Direction::Inbound, "as2", "acme", "hub", Time(0));
    facts.received = Some(Content::InMemory(vec![b'x'; 4096]));
    let change = Change {
        id: MessageId::default(),
        kind: ChangeKind::Update,

        facts: Some(Box::new(facts)),
        state: State::new("default".into()),
        lines: vec![Line {
            at: Time(0),
            queue: None,
            event: Event::received("received over AS2"),
            user: None,
        }],
    };
    let append = |count: u64| {
        let directory = tempfile::tempdir().unwrap();
        let replay = block_on(Replay::start(Segments::new(FsDisk::new(directory.path()), 1), None));
        let journal = block_on(replay.unwrap().finish(64 << 20)).unwrap().0;
        let mut spent = Duration::ZERO;
        for number in 1..=count {
            let (change, started) = (change.clone(), Instant::now());
            black_box(journal.append(change, None));
            spent += started.elapsed();
            if number % 256 == 0 {
                block_on(journal.commit(Time(0))).unwrap();
            }
        }
        spent
    };
    let mut group = criterion.benchmark_group("log");
    group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    group.bench_function("append 4 KiB", |timer| timer.iter_custom(append));
}

fn timer_wheel(criterion: &mut Criterion) {
    const DAY: u64 = 86_400_000;
    let (mut wheel, mut now) = (Wheel::new(Time(0)), 0);
    (0..1_000_000).for_each(|_| _ = wheel.set(Time(fastrand::u64(..DAY)), ()));
    let mut group = criterion.benchmark_group("wheel of a million");
    group.bench_function("set and cancel", |timer| {
        timer.iter(|| {
            let set = wheel.set(Time(fastrand::u64(..DAY)), ());
            wheel.cancel(set);
        });
    });
    group.bench_function("fire and set again", |timer| {
        timer.iter(|| {
            while wheel.pop_due(Time(now)).is_none() {
                now = wheel.next_wake().unwrap().0;
            }
            wheel.set(Time(now + fastrand::u64(..DAY)), ())
        });
    });
}

fn edi_scan(criterion: &mut Criterion) {
    let heading = "ISA*00*          *00*          *ZZ*BUYER          *ZZ*SELLER         *260101*1200\
        *U*00401*000000001*0*T*>~GS*PO*BUYER*SELLER*20260101*1200*1*X*004010~ST*850*0001~\
        BEG*00*SA*PO1**20260101~";
    for (name, items) in [("4 KiB", 80), ("16 MiB", 330_000)] {
        let line = "PO1*1*12*EA*19.90**UP*012345678905*VP*A00012345678~";
        let order = format!("{heading}{}SE*2*0001~GE*1*1~IEA*1*000000001~", line.repeat(items));
        let mut group = criterion.benchmark_group("scan X12");
        group.throughput(Throughput::Bytes(order.len() as u64)).bench_function(name, |timer| {
            timer.iter(|| {
                let mut scanner = consign_edi::Scanner::default();
                scanner.push(order.as_bytes());
                scanner.finish()
            });
        });
    }
}

/// The rate of partners should be about the same at each size.
fn load_configuration(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("load configuration");
    group.sample_size(10);
    for (partners, files) in [(1_000, 1), (10_000, 1), (100, 100), (1_000, 1_000)] {
        let main = "include = '*.toml'\n[partner_defaults]\nretry = { attempts = 30 }".to_owned();
        let mut texts = Texts { main, ..Texts::default() };
        for number in 0..partners {
            *texts.included.entry(format!("{}.toml", number % files)).or_default() +=
                &format!("[partners.p{number}]\nas2_id = 'P{number}'\nedi_ids = 'E{number}'\n");
        }
        let kinds = Kinds::default();
        let load = || Config::from_texts(texts.clone(), "consign.toml".as_ref(), &kinds).unwrap();
        group.throughput(Throughput::Elements(partners));
        group.bench_function(format!("{partners} partners in {files}"), |timer| timer.iter(load));
    }
}

criterion_group!(benches, as2, edi_scan, load_configuration, log_append, timer_wheel);
criterion_main!(benches);
