"""Three nodes under mixed load and one fault after another lose, double and reorder nothing.

    CONSIGN_FAULTS=200 CONSIGN_SEED=7 tests/cluster/run -s test_faults.py

By default each kind of fault comes once. The seed fixes the faults, their lengths and the
documents, but not how they meet in time.
"""

import os
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest

import timings
from faults import KINDS, Faults, plan
from rig import running_rig
from servers import Minio

SHOWN_VIOLATIONS_MAX = 10


def test_no_fault_loses_doubles_or_reorders_a_message(
    tmp_path: Path, minio: Minio, record_property: Callable[[str, str], None]
) -> None:
    seed = int(os.environ.get("CONSIGN_SEED", 1))
    count = int(os.environ.get("CONSIGN_FAULTS", len(KINDS)))
    started = time.monotonic()
    with running_rig(tmp_path, minio, seed) as rig:
        faults = Faults(rig)
        rig.start_load()
        faults.run(plan(seed, count))
        violations = rig.check()

    totals = (
        f"seed {seed}: {count} faults, {len(rig.ledger.documents)} documents and "
        f"{len(rig.ledger.events)} events in {time.monotonic() - started:.0f} s"
    )
    for line in [totals, *timings.describe(rig.ledger, faults)]:
        record_property("summary", line)
    if violations:
        counts = dict(Counter(violation.rule for violation in violations))
        shown = "\n".join(map(str, violations[:SHOWN_VIOLATIONS_MAX]))
        pytest.fail(f"seed {seed}: {counts}\n{shown}", pytrace=False)
