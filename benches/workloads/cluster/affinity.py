"""Which cores a process may run on."""

import contextlib
import os
from collections.abc import Iterable, Iterator


def allowed() -> set[int]:
    return os.sched_getaffinity(0)


@contextlib.contextmanager
def starting_on(cores: set[int]) -> Iterator[None]:
    """Confines this process for the `with` block, and for good those that it starts there."""
    before = allowed()
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def move(pids: Iterable[int], cores: set[int]) -> None:
    for pid in pids:
        # One of PostgreSQL's workers may end meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                os.sched_setaffinity(int(thread), cores)
