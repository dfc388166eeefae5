//! Random changes in random batches, against a plain map of the latest states.

use std::collections::BTreeMap;
use std::sync::Arc;

use consign_model::{
    Alert, AlertKind, Change, ChangeKind, Direction, Facts, MessageId, State, Status, Time, Verdict,
};
use fastrand::Rng;
use rusqlite::Connection;

use crate::batch::Batch;
use crate::{Reader, database, write};
use consign_search::{
    AlertFilter, CauseId, Filter, ListedMessage, Scope, ScopedSearch, Search, StateSummary,
};

type Model = BTreeMap<MessageId, (Facts, State)>;

/// The first is by far the most common, so that scans meet long runs of misses.
fn skewed<T: Copy>(random: &mut Rng, values: &[T]) -> T {
    values[if random.u8(..40) == 0 { random.usize(..values.len()) } else { 0 }]
}

fn random_change(random: &mut Rng, model: &Model) -> Change {
    // Some messages share a stamp, as they can after the clock was set back.
    let id = MessageId { stamp: random.u64(1..400) * 1000, hash: random.u64(..2) };
    let mut facts =
        Facts::new(Direction::Inbound, "as2", skewed(random, &["acme", "rare"]), "hub", id.time());
    facts.reference = Some(format!("Ref {}", random.u8(..20)));
    let mut state = State::new(skewed(random, &["default", "east"]).into());
    state.verdict =
        skewed(random, &[Verdict::Refused, Verdict::Accepted, Verdict::Pending, Verdict::Expired]);
    if state.verdict == Verdict::Accepted {
        let (kind, raised_at) = (AlertKind::MessageNotRouted, id.time());
        state.alerts.push(Alert {
            kind,
            delivery: None,
            revision: random.u32(..2),
            raised_at,
            acknowledged: None,
        });
    }
    state.dismissed = random.u8(..4) == 0;
    let kind = skewed(random, &[ChangeKind::Update, ChangeKind::Copy, ChangeKind::Removal]);
    let has_facts = !model.contains_key(&id) || kind == ChangeKind::Copy || random.u8(..4) == 0;
    Change { id, kind, facts: has_facts.then(|| Box::new(facts)), state, lines: Vec::new() }
}

fn follow(model: &mut Model, change: Change) {
    let old = model.remove(&change.id).map(|(facts, _)| facts);
    if change.kind != ChangeKind::Removal && change.state.status().is_some() {
        model.insert(change.id, (change.facts.map(|facts| *facts).or(old).unwrap(), change.state));
    }
}

fn all_pages(reader: &Reader, filter: &Filter) -> Vec<ListedMessage> {
    let (mut entries, mut cursor) = (Vec::new(), None);
    loop {
        let page = reader.list(filter, cursor, 97).unwrap();
        entries.extend(page.entries);
        cursor = page.next;
        if cursor.is_none() {
            return entries;
        }
    }
}

fn compare(reader: &Reader, model: &Model) {
    let entry = |(&id, (facts, state)): (_, &(Facts, State))| ListedMessage {
        id,
        facts: facts.clone(),
        summary: StateSummary::of(state).unwrap(),
    };
    let entries: Vec<_> = model.iter().map(entry).collect();
    let (any, some) = (Filter::default, |text: &str| Some(text.to_owned()));
    let partners =
        |names: &[&str]| Scope::Partners(Arc::new(names.iter().map(|&it| it.into()).collect()));
    let others = (0..1000).map(|number| format!("partner-{number}").into());
    let thousand_partners = others.chain(["rare".into()]).collect();
    for filter in [
        any(),
        Filter { statuses: vec![Status::Received, Status::NotRouted], ..any() },
        Filter { statuses: vec![Status::Received], from: some("acme"), ..any() },
        Filter { statuses: vec![Status::Refused], from: some("rare"), ..any() },
        Filter { needs_attention: Some(true), ..any() },
        Filter { needs_attention: Some(false), statuses: vec![Status::NotRouted], ..any() },
        Filter { group: some("east"), ..any() },
        Filter { scope: partners(&["rare"]), ..any() },
        Filter { scope: partners(&["rare", "gone"]), group: some("east"), ..any() },
        Filter { scope: partners(&["acme"]), statuses: vec![Status::Received], ..any() },
        Filter { scope: partners(&["rare"]), contains: some("f 1"), ..any() },
        Filter { scope: partners(&["rare"]), from: some("acme"), ..any() },
        Filter { scope: Scope::Partners(Arc::new(thousand_partners)), ..any() },
        Filter { cause: Some(CauseId::new(&["message_not_routed"])), ..any() },
        Filter { contains: some("EF 1"), ..any() },
        Filter { contains: some("ref"), from: some("rare"), since: Some(Time(100)), ..any() },
        Filter {
            contains: some("f 1"),
            statuses: vec![Status::Received, Status::NotRouted],
            from: some("acme"),
            ..any()
        },
        Filter { q: some("REF 7"), since: Some(Time(100)), until: Some(Time(300)), ..any() },
    ] {
        let mut found = all_pages(reader, &filter);
        assert!(found.is_sorted_by(|a, b| a.id.stamp >= b.id.stamp));
        found.sort_by_key(|entry| entry.id);
        assert!(
            found.iter().eq(entries.iter().filter(|entry| filter.matches(entry))),
            "{filter:?}"
        );
    }
    for scope in [Scope::All, partners(&["rare"])] {
        let index: &dyn Search = &ScopedSearch { whole: reader, scope: &scope };
        let own = || entries.iter().filter(|it| scope.is_all() || it.facts.from == "rare");
        let counts = index.counts().unwrap();
        for count in counts.into_iter().filter(|it| it.direction == Direction::Inbound) {
            let expected = own().filter(|entry| entry.summary.status == count.status);
            assert_eq!(count.messages, expected.clone().count() as u64, "{}", count.status);
            let open = expected.filter(|entry| entry.summary.needs_attention);
            assert_eq!(count.needing_attention, open.count() as u64, "{}", count.status);
        }
        let with_alert = own().filter(|entry| !entry.summary.causes.is_empty()).count();
        assert_eq!(index.open_alerts(AlertKind::MessageNotRouted).unwrap(), with_alert as u64);
    }
    let open =
        reader.alerts(&AlertFilter { is_open: Some(true), ..AlertFilter::default() }, None, 1000);
    let open: BTreeMap<_, _> =
        open.unwrap().iter().map(|it| (it.id.message, it.id.revision)).collect();
    let expected =
        model.iter().filter_map(|(&id, (_, state))| Some((id, state.alerts.first()?.revision)));
    assert_eq!(open, expected.collect());
    assert_eq!(reader.open_alerts(AlertKind::MessageNotRouted).unwrap(), open.len() as u64);
    let groups = reader.alert_groups(&AlertFilter::default()).unwrap();
    assert_eq!(groups.values().map(|group| group.count).sum::<u64>(), open.len() as u64);
}

fn compare_report_rows(reader: &Reader, model: &Model) {
    let (since, until) = (Time(100), Time(300));
    let (mut found, mut cursor) = (Vec::new(), None);
    loop {
        let page = reader.report_page(Some(since), Some(until), cursor, 37).unwrap();
        let rows = page.rows().map(Result::unwrap);
        found.extend(rows.map(|it| (it.created_at, it.partner.to_owned(), it.status)));
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    let within = model.iter().filter(|(id, _)| (since..until).contains(&id.time()));
    let mut expected: Vec<_> = within
        .map(|(id, (facts, state))| (id.time(), facts.from.to_string(), state.status().unwrap()))
        .collect();
    assert!(found.is_sorted_by_key(|row| row.0));
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn lists_counts_and_alerts_agree_with_the_latest_states_however_the_changes_are_batched() {
    let (mut random, mut model) = (Rng::with_seed(1), Model::new());
    let mut connection = Connection::open_in_memory().unwrap();
    connection.execute_batch(database::TABLES).unwrap();
    for _ in 0..20 {
        let mut batch = Batch::default();
        for _ in 0..random.usize(1..500) {
            let change = random_change(&mut random, &model);
            follow(&mut model, change.clone());
            batch.add(change);
        }
        let transaction = connection.transaction().unwrap();
        write::apply(&transaction, batch).unwrap();
        transaction.commit().unwrap();
        compare(&Reader(&connection), &model);
        compare_report_rows(&Reader(&connection), &model);
    }

    let mut batch = Batch::default();
    for (id, (_, state)) in model {
        let kind = ChangeKind::Removal;
        batch.add(Change { id, kind, facts: None, state, lines: Vec::new() });
    }
    write::apply(&connection, batch).unwrap();
    for table in ["messages", "search_text", "report_rows", "alerts", "vocabulary"] {
        let rows =
            connection.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        assert_eq!(rows, Ok(0), "removal left something in {table}");
    }
}
