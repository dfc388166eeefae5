"""Each of the checker's rules objects to a record that breaks it."""

from collections.abc import Callable

import pytest

from checker import Stored, check
from ledger import Arrival, Destination, Document, Ledger, Period

Damage = Callable[[Ledger, Stored], object]


def faultless_run() -> tuple[Ledger, Stored]:
    """One file, and two requests in a group, of which the first was repeated."""
    ledger = Ledger()
    stored = Stored({}, {}, {"node": []}, {"node": {"delivered": 3, "error": 0}})
    destinations: dict[str, Destination] = {"file": "inbox", "first": "erp", "second": "erp"}
    for name, destination in destinations.items():
        group = "orders" if destination == "erp" else None
        ledger.documents[name] = Document(name, b"digest", destination, group, 1, 2)
        ledger.arrivals.append(Arrival(name, b"digest", destination, name, 3))
        codes = ["received", "attempt_started", "delivered"]
        history = [{"at": "noon", "code": code, "text": f"out: {code}"} for code in codes]
        message = {"id": name, "file_name": name, "status": "delivered", "history": history}
        stored.messages[name] = message
        stored.digests[name] = b"digest"
        stored.lists["node"].append((name, "delivered"))
        ledger.events += [{"message_id": name, "revision": 1, **line} for line in history]
    ledger.arrivals.append(ledger.arrivals[1])
    return ledger, stored


def arrive_again(ledger: Ledger, place: int, key: str) -> None:
    ledger.arrivals.append(ledger.arrivals[place]._replace(key=key))


def repeat_history_line(stored: Stored, place: int) -> None:
    history = stored.messages["file"]["history"]
    history.insert(place, history[place])


DAMAGES: list[tuple[str, Damage]] = [
    ("lost", lambda _, stored: stored.messages.pop("file")),
    ("stored twice", lambda ledger, _: ledger.documents["file"].answered_ids.add("other")),
    ("unknown", lambda ledger, _: ledger.documents.pop("file")),
    ("undelivered", lambda ledger, _: ledger.arrivals.pop(0)),
    ("undelivered", lambda _, stored: stored.messages["file"].update(status="error")),
    ("content", lambda _, stored: stored.digests.update(file=b"other")),
    ("content", lambda ledger, _: ledger.arrivals.append(Arrival("first", b"", "erp", "first", 4))),
    ("delivered twice", lambda ledger, _: arrive_again(ledger, 0, "file")),
    ("delivered twice", lambda ledger, _: arrive_again(ledger, 1, "another key")),
    ("order", lambda ledger, _: ledger.arrivals.pop(1)),
    ("unreplicated", lambda ledger, _: ledger.periods_without_standby.append(Period(0, 3))),
    ("events", lambda ledger, _: ledger.events.pop(1)),
    ("events", lambda ledger, _: ledger.events.append(ledger.events[-1])),
    ("history", lambda _, stored: repeat_history_line(stored, 1)),
    ("history", lambda _, stored: repeat_history_line(stored, 2)),
    ("list", lambda _, stored: stored.lists["node"].reverse()),
    ("summary", lambda _, stored: stored.summaries["node"].update(error=1)),
]


def test_a_faultless_run_passes() -> None:
    assert check(*faultless_run()) == []


@pytest.mark.parametrize(("rule", "damage"), DAMAGES)
def test_a_broken_rule_is_named(rule: str, damage: Damage) -> None:
    ledger, stored = faultless_run()
    damage(ledger, stored)
    assert rule in {violation.rule for violation in check(ledger, stored)}
