//! Freezes the format. If a test here fails, existing data would be misread: add a version.
//!
//! Each `format-N.hex` is a shard's directory with every stored type and variant of that version in
//! it, each field with a value of its own. Rows of zeros are left out.

use consign_log::{Checkpoint, CheckpointWriter, IndexEntry, Location, Position, Unfinished};
use consign_model::{
    Ack, AckAnswer, AckStatus, Alert, AlertKind, Attributes, Blob, Claim, ClaimEnd, Delivery,
    DeliveryState, Event, Fault, FaultKind, Line, Links, Part, Posting, Progress, QueueKey,
    Request, Resolution, Resume, Ticket, Verdict,
};

use super::*;

const GOLDEN: &str = include_str!("format-2.hex");
const FORMAT_1: &str = include_str!("format-1.hex");
const ROW_BYTES: usize = 32;
const ENTRY: IndexEntry =
    IndexEntry { id: MessageId { stamp: 5, hash: 6 }, head: at(7), holds_key: true };

const fn at(number: u32) -> Position {
    Position { segment: number, offset: number + 100 }
}

fn inline(number: u32) -> Content {
    Content::Inline { key: at(number).into(), len: number + 200 }
}

fn attributes(name: &str) -> Attributes {
    Attributes(vec![(name.into(), format!("value of {name}"))])
}

fn facts(direction: Direction) -> Facts {
    let blob = Content::Blob(Blob { message: id(2), number: 3, len: 4, crc: 5 });
    let (file_name, content_type) = (Some("order.edi".into()), "application/edi-x12".into());
    Facts {
        direction,
        source: "source".into(),
        from: "from".into(),
        to: "a name that is too long to be kept inline".into(),
        as2_message_id: Some("<theirs>".into()),
        reference: Some("reference".into()),
        created_at: Time(6),
        created_by: "creator".into(),
        repeat_key: Some("key".into()),
        parts: vec![Part { file_name, content_type, content: blob, digest: *b"0123456789abcdef" }],
        received: Some(Content::InMemory(b"the body".to_vec())),
        headers: Some(inline(8)),
        receipt: Some(inline(9)),
        trace: vec![inline(10)],
        original: Some(id(11)),
        identifiers: attributes("identifier"),
        details: attributes("detail"),
    }
}

fn progress() -> Progress {
    let request = Request {
        message_id: "<ours>".into(),
        headers: inline(12),
        body: inline(13),
        mics: inline(14),
        trace: vec![inline(15)],
        profile: 16,
        unanswered: true,
        receipt: Some(inline(17)),
        details: attributes("signer"),
    };
    let bytes = br#"[{"temporary":"temporary","destination":"destination"}]"#.to_vec();
    let resume = Some(Resume { kind: "file-writer".into(), bytes });
    let posting =
        Posting { key_number: 43, parts_accepted: 44, is_unanswered: true, is_refused: false };
    let end = Some(ClaimEnd::Released);
    let claim = Some(Claim { holder: "holder".into(), nonce: 60, made_at: Time(61), end });
    Progress { resume, requests: vec![request], starts_afresh: true, posting, claim }
}

/// Variants are named here, so that a change in their order changes the bytes.
fn nth<T>(names: &str, row: usize, from_name: fn(&str) -> Option<T>) -> T {
    from_name(names.split(' ').cycle().nth(row).unwrap()).unwrap()
}

fn delivery(row: usize) -> Delivery {
    let states = "queued delivering retrying awaiting_receipt delivered failed stalled";
    let kind = nth("failed_operation incomplete", row, FaultKind::from_name);
    Delivery {
        queue: QueueKey::Target { target: "target".into(), partner: Some("partner".into()) },
        state: nth(states, row, DeliveryState::from_name),
        resolution: (row < 3).then(|| nth("moved discarded replaced", row, Resolution::from_name)),
        attempts: 18,
        budget_attempts: 19,
        budget_since: Time(20),
        lease: 21,
        ready_since: Some(Time(22)),
        deadline: Some(Time(23)),
        ticket: Ticket::new(24),
        follows: [25, 26].into(),
        last_error: (row < 2).then(|| Box::new(Fault { kind, ..fault() })),
        progress: (row == 0).then(|| Box::new(progress())),
        may_have_arrived: row == 0,
        attempted_at: Time(45),
        first_delivered_at: Time(77),
        interruptions: 46,
        is_misaddressed: row == 1,
        is_test: row == 2,
        ack: (row < 4).then(|| Box::new(ack(row))),
    }
}

fn ack(row: usize) -> Ack {
    let faults = vec!["fault".into()];
    Ack {
        partner: "answerer".into(),
        status: Some(nth("pending overdue accepted rejected", row, AckStatus::from_name)),
        is_expected: row == 0,
        waiting_since: Some(Time(51)),
        due_at: Some(Time(52)),
        answered_at: Some(Time(53)),
        redelivered_at: Some(Time(54)),
        closed: Some(("closer".into(), Time(55))),
        awaited: vec![56],
        answers: vec![AckAnswer {
            envelope: 57,
            message: id(58),
            digest: 59,
            is_rejection: true,
            faults,
        }],
    }
}

fn state(row: usize) -> State {
    let verdicts = "pending accepted refused failed unmatched_receipt expired";
    let alert = Alert {
        kind: nth(
            "message_failed delivery_stalled message_not_routed receipt_undelivered",
            row,
            AlertKind::from_name,
        ),
        delivery: Some(27),
        revision: 28,
        raised_at: Time(29),
        acknowledged: Some(("admin".into(), Time(30))),
    };
    State {
        verdict: nth(verdicts, row, Verdict::from_name),
        holds_key: row == 0,
        dismissed: row == 1,
        has_unapplied_acks: row == 2,
        revision: 31,
        modified_at: Time(32),
        modified_by: "modifier".into(),
        group: "group".into(),
        deliveries: vec![delivery(row)],
        alerts: Vec::from_iter((row < 4).then_some(alert)),
        links: (row == 0).then(|| {
            Box::new(Links {
                after: Some(id(33)),
                replaced_by: Some(id(34)),
                earlier_recipients: vec![
                    QueueKey::Target { target: "earlier target".into(), partner: None },
                    QueueKey::Receipts { partner: "earlier partner".into() },
                ],
                intake_fault: Some(Box::new(Fault::incomplete("intake code", "intake fault"))),
            })
        }),
    }
}

fn fault() -> Fault {
    Fault::new("code", "fault").about("subject")
}

const EARLIER: Location = Location { head: at(37), origin: at(35), facts_at: at(36) };

/// One of each kind, in the order of their codes.
fn events() -> Vec<Event> {
    use Event::*;
    let (a, b, fault) = (|| "a".into(), || "b".into(), || Box::new(fault()));
    let name = || "name".into();
    vec![
        Uncoded { text: a() },
        Receiving { how: a() },
        Received { how: a() },
        Refused { cause: a() },
        Repeat { original: id(1) },
        RefusalsCounted { count: 2 },
        IntakeFailed { cause: a() },
        ReceiptUnmatched { why: a() },
        Routed { targets: a(), routes: b() },
        Redispatched { targets: a(), routes: b() },
        NotRouted,
        TargetSkipped { target: name(), why: a() },
        SenderSkipped { target: name(), why: a() },
        WaitsFor { message: id(1) },
        PredecessorDelivered { message: id(1) },
        PredecessorReplaced { message: Box::new(id(1)), copy: id(2) },
        PredecessorAbandoned { how: a() },
        Stalled { reminders: 1 },
        AttemptStarted { attempt: 1 },
        ProbeStarted,
        ProgressSaved { what: a() },
        Packed { message_id: a(), bytes: 1 },
        AwaitingReceipt { answer: a(), until: Time(1) },
        Delivered { how: a() },
        AttemptFailed { attempt: 1, fault: fault(), next: Time(2) },
        ProbeFailed { fault: fault() },
        RetryDue,
        Failed { fault: fault() },
        AttemptsExhausted { attempt: 1, fault: fault() },
        RetriesExpired { attempt: 1, fault: fault() },
        AttemptOvertaken { how: a() },
        AttemptCancelled,
        AttemptInterrupted,
        ReceiptIgnored { which: a(), says: b() },
        RedeliveryRequested,
        RepackRequested,
        NextAttemptSet { at: Time(1) },
        Moved { to: name() },
        MoveMerged,
        Discarded,
        Purged,
        AlertAcknowledged { kind: AlertKind::DeliveryStalled },
        Amended { field: name(), change: a() },
        Reason { text: a() },
        Note { text: a() },
        CopySubmitted { original: id(1) },
        PartReplaced { part: 1 },
        TookOver { original: id(1) },
        CopyWithheld { target: name() },
        Replaced { copy: id(1) },
        Salvaged { loss: a() },
        Restored { taken_at: Time(1) },
        ResendDue { resend: 1, times: 2 },
        ResendFailed { fault: fault(), until: Time(1) },
        AckAwaited { until: Time(1) },
        AckAccepted { answer: id(1), says: a() },
        AckRejected { answer: id(1), says: a() },
        AckFault { fault: a() },
        AckOverdue { due_at: Time(1) },
        AckClosed { kind: AlertKind::AckRejected },
        AckWaived,
        AckApplied { answers: a() },
        Claimed { attempt: 1, holder: name(), until: Time(2) },
        Released,
    ]
}

#[test]
fn the_golden_bytes_hold_every_kind_of_event() {
    assert_eq!(Vec::from_iter(events().iter().map(Event::code)), Event::CODES);
}

fn line(queue: Option<QueueKey>, event: Event) -> Line {
    Line { at: Time(38), user: Some("user".into()), queue, event }
}

/// Returns the changes as they were stored, and the checkpoint's mark.
fn write_everything(shard: &Shard) -> (Vec<Change>, Mark) {
    let journal = shard.open();
    let append = |row| {
        let direction = nth("inbound outbound", row, Direction::from_name);
        let change = Change {
            id: id(row as u64),
            kind: nth("update copy removal", row, ChangeKind::from_name),

            facts: (row < 2).then(|| Box::new(facts(direction))),
            state: state(row),
            lines: vec![line(None, Event::Uncoded { text: "line".into() })],
        };
        journal.append(change, (row > 0).then_some(EARLIER)).change
    };
    let mut changes: Vec<_> = (0..7).map(append).collect();
    // Format 1 has nothing like this last change.
    let mut coded = change(7, 0);
    coded.facts.as_mut().unwrap().headers = Some(Content::Lost { len: 47 });
    coded.lines = events().into_iter().map(|event| line(Some(delivery(0).queue), event)).collect();
    changes.push(journal.append(coded, None).change);
    block_on(async {
        journal.commit(Time(39)).await?;
        journal.end_segment();
        journal.commit(Time(40)).await?;
        let (segments, mark) = (journal.segments(), journal.durable());
        let index = Checkpoint::none(segments).await?.index;
        index.insert(ENTRY);
        let mut writer = CheckpointWriter::begin(segments, &index, mark).await?;
        writer
            .add(vec![Unfinished {
                id: id(41),
                location: Location { head: at(42), ..EARLIER },
                state: state(6),
            }])
            .await?;
        writer.finish(&index).await
    })
    .unwrap();
    (changes, journal.durable())
}

fn dump(shard: &Shard) -> String {
    let mut text = String::new();
    for name in shard.names() {
        let bytes = fs::read(shard.path(&name)).unwrap();
        text += &format!("file {name} {}\n", bytes.len());
        for (row, bytes) in
            bytes.chunks(ROW_BYTES).enumerate().filter(|row| row.1 != [0; ROW_BYTES])
        {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            text += &format!("at {} {digits}\n", row * ROW_BYTES);
        }
    }
    text
}

fn shard_of(golden: &str) -> Shard {
    let (shard, mut file) = (Shard::new(), None);
    for line in golden.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["file", name, len] => {
                let file = file.insert(File::create(shard.path(name)).unwrap());
                file.set_len(len.parse().unwrap()).unwrap();
            }
            ["at", offset, digits] => {
                let byte = |at: usize| u8::from_str_radix(&digits[2 * at..][..2], 16).unwrap();
                let bytes: [u8; ROW_BYTES] = std::array::from_fn(byte);
                file.as_ref().unwrap().write_all_at(&bytes, offset.parse().unwrap()).unwrap();
            }
            _ => panic!("{line}"),
        }
    }
    shard
}

#[test]
fn this_release_writes_the_golden_bytes() {
    let shard = Shard::new();
    write_everything(&shard);
    let written = dump(&shard);
    assert!(written.lines().eq(GOLDEN.lines()), "the format has changed to:\n{written}");
}

#[test]
fn this_release_reads_the_golden_bytes() {
    let ((changes, mark), shard) = (write_everything(&Shard::new()), shard_of(GOLDEN));
    assert_eq!(shard.replay().unwrap().1, changes);
    let checkpoint = block_on(Checkpoint::newest(&shard.segments())).unwrap();
    assert_eq!(checkpoint.mark, Some(mark));
    assert_eq!(checkpoint.unfinished[0].state, state(6));
    assert_eq!(block_on(checkpoint.index.get(ENTRY.id)).unwrap(), Some(ENTRY.head));
    let Some(Content::Inline { key, len }) = changes[0].facts.as_ref().unwrap().received else {
        panic!("held content was not stored");
    };
    assert_eq!(block_on(shard.open().read_inline(key, len)).unwrap(), b"the body");
}

/// What is left of a state that has been through format 1.
fn as_of_format_1(mut state: State) -> State {
    state.alerts.retain(|alert| alert.kind != AlertKind::ReceiptUndelivered);
    state.has_unapplied_acks = false;
    state.links.iter_mut().for_each(|links| links.earlier_recipients.clear());
    state.links.iter_mut().for_each(|links| links.intake_fault = None);
    let delivery = &mut state.deliveries[0];
    let has_gone = [DeliveryState::AwaitingReceipt, DeliveryState::Delivered];
    delivery.may_have_arrived = has_gone.contains(&delivery.state) || delivery.progress.is_some();
    delivery.attempted_at = Time(0);
    let is_delivered = delivery.state == DeliveryState::Delivered;
    delivery.first_delivered_at = if is_delivered { state.modified_at } else { Time(0) };
    delivery.interruptions = 0;
    delivery.is_misaddressed = false;
    delivery.is_test = false;
    delivery.ack = None;
    let is_queued = delivery.state == DeliveryState::Queued;
    delivery.ready_since = is_queued.then_some(state.modified_at);
    delivery.deadline.take_if(|_| is_queued || delivery.state == DeliveryState::Delivering);
    if let Some(progress) = &mut delivery.progress {
        progress.posting = Posting::default();
        progress.claim = None;
    }
    if let Some(fault) = &mut delivery.last_error {
        fault.code = "uncoded".into();
        fault.subject = Some(format!("{:08x}", crc32fast::hash(b"fault")).into());
    }
    state
}

#[test]
fn this_release_reads_format_1_and_appends_to_it() {
    let ((mut written, _), shard) = (write_everything(&Shard::new()), shard_of(FORMAT_1));
    written.pop();
    let read = shard.replay().unwrap().1;
    assert_eq!(read.len(), written.len());
    for (read, written) in read.iter().zip(written) {
        assert_eq!(read.state, as_of_format_1(written.state));
        assert_eq!((read.id, read.kind, &read.lines), (written.id, written.kind, &written.lines));
        assert_eq!(
            read.facts.as_ref().map(|it| &it.parts),
            written.facts.as_ref().map(|it| &it.parts)
        );
    }
    let checkpoint = block_on(Checkpoint::newest(&shard.segments())).unwrap();
    assert_eq!(checkpoint.unfinished[0].state, as_of_format_1(state(6)));
    assert_eq!(block_on(checkpoint.index.get(ENTRY.id)).unwrap(), Some(ENTRY.head));

    let (journal, later) = (shard.open(), Change { state: state(1), ..read[3].clone() });
    let later = journal.append(later, Some(EARLIER)).change;
    block_on(journal.commit(Time(50))).unwrap();
    assert_eq!(shard.replay().unwrap().1, [read, vec![later]].concat());
}

fn checksum(offset: u32, bytes: &[u8]) -> [u8; 4] {
    let salted = [&offset.to_le_bytes()[..], &1_u32.to_le_bytes(), &SALT.to_le_bytes(), bytes];
    crc32fast::hash(&salted.concat()).to_le_bytes()
}

#[test]
fn batches_and_frames_are_laid_out_as_documented() {
    let bytes = fs::read(shard_of(GOLDEN).path(&segment(1))).unwrap();
    let number = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    let (batch, seal) = bytes.split_at(number(4));
    assert_eq!(batch[..4], checksum(0, &batch[4..48]));
    assert_eq!(&batch[8..16], b"CSG\x02\0\0\0\0");
    assert_eq!(batch[16..20], checksum(0, &batch[48..]));
    assert_eq!((number(24), number(32)), (0, 39));

    assert_eq!(batch[48..52], checksum(48, &batch[52..72]));
    assert_eq!(&batch[52..80], b"\x08\0\0\0\x01\x02\0\0\0\0\0\0the body\0\0\0\0\0\0\0\0");
    assert_eq!(batch[88..90], [2, 2], "a change follows its content");

    assert_eq!((seal.len(), &seal[12..16]), (4096, &batch[..4]));
    assert_eq!([20, 24, 32].map(|at| number(batch.len() + at)), [48, 8, 40]);
}

#[test]
fn a_batch_of_a_later_version_asks_for_a_newer_release() {
    let shard = shard_of(GOLDEN);
    let mut bytes = fs::read(shard.path(&segment(1))).unwrap();
    bytes[11] = 3;
    let crc = checksum(0, &bytes[4..48]);
    bytes[..4].copy_from_slice(&crc);
    fs::write(shard.path(&segment(1)), bytes).unwrap();
    assert!(matches!(shard.replay(), Err(LogError::Newer { version: 3, .. })));
}
