"""Where a hub's CPU time goes during a run: how much to RSA, and how much to each thread."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .hub import Hub
from .setup import Figures, LeftOut

#: Not a round number, so that it keeps in step with no timer.
SAMPLES_PER_SECOND = 499
SAMPLES_MIN = 100
#: OpenSSL's RSA and big-number code. Of the assembly, only these inner routines have no such prefix.
RSA_SYMBOL = re.compile(
    r"(__|ossl_|int_)?(bn|BN|rsa|RSA|rsaz|RSAZ)_|mulx?4x_internal$|ossl_extract_multiplier_"
)
#: A thread shares its group's work if it does at least this much of what the busiest does.
WORKING_SHARE_MIN = 0.25


@contextlib.contextmanager
def profiled(hub: Hub) -> Iterator[Figures]:
    """The figures are filled in when the block ends."""
    figures: Figures = {}
    with tempfile.TemporaryDirectory(dir=hub.setup.scratch) as directory:
        samples = Path(directory, "perf.data")
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(recording(samples))
                is_recording = True
            except LeftOut as reason:
                print(f"the overhead outside RSA is left out: {reason}", file=sys.stderr)
                is_recording = False
            threads, cpu = thread_seconds(hub.process.pid), hub.cpu_seconds()
            yield figures
            used = hub.cpu_seconds() - cpu
            figures |= thread_shares(threads, thread_seconds(hub.process.pid), used)
        if is_recording:
            try:
                figures["rsa_share"] = rsa_share(samples, hub.process.pid)
            except LeftOut as reason:
                print(f"the overhead outside RSA is left out: {reason}", file=sys.stderr)


@contextlib.contextmanager
def recording(samples: Path) -> Iterator[None]:
    """Samples the cores, not the process: a timer for each thread would make every switch dearer."""
    commands, answers = os.pipe(), os.pipe()
    command = ["perf", "record", "--all-cpus", "--event=cpu-clock", f"--freq={SAMPLES_PER_SECOND}"]
    command += ["--no-buildid", "--no-buildid-cache", f"--output={samples}"]
    command += ["--delay=-1", f"--control=fd:{commands[0]},{answers[1]}"]
    with open(commands[1], "wb", buffering=0) as control, open(answers[0], "rb") as answer:
        control.write(b"enable\n")
        try:
            perf = subprocess.Popen(
                command, pass_fds=(commands[0], answers[1]), stderr=subprocess.PIPE, text=True
            )
        except FileNotFoundError:
            raise LeftOut("perf is not installed") from None
        finally:
            os.close(commands[0])
            os.close(answers[1])
        if not answer.readline():
            complaint = " ".join(perf.communicate()[1].split())
            raise LeftOut(f"perf record failed: {complaint[:300]}")
        try:
            yield
        finally:
            perf.terminate()
            perf.communicate()


def rsa_share(samples: Path, pid: int) -> float:
    """Of all the process's samples, those in the kernel and in io_uring's workers included."""
    command = ["perf", "script", f"--input={samples}", f"--pid={pid}", "--fields=ip,sym"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    symbols = [line.split()[1] for line in output.splitlines()]
    in_rsa = sum(1 for symbol in symbols if RSA_SYMBOL.match(symbol))
    if len(symbols) < SAMPLES_MIN or not in_rsa:
        raise LeftOut(f"{in_rsa} of {len(symbols)} samples are in RSA; is the binary stripped?")
    return in_rsa / len(symbols)


def thread_seconds(pid: int) -> dict[tuple[str, str], float]:
    """Each thread's CPU time, by its name and ID."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        # A pool's thread may end meanwhile.
        with contextlib.suppress(OSError):
            nanoseconds = int((task / "schedstat").read_text().split()[0])
            found[(task / "comm").read_text().strip(), task.name] = nanoseconds / 1e9
    return found


def thread_shares(
    before: dict[tuple[str, str], float], after: dict[tuple[str, str], float], total: float
) -> Figures:
    """Threads whose names differ only in a number, such as `api-0` and `api-1`, are one group."""
    groups = defaultdict(list)
    for thread, seconds in after.items():
        groups[re.sub(r"-\d+$", "", thread[0])].append(seconds - before.get(thread, 0))
    figures: Figures = {}
    for name, times in groups.items():
        busiest = max(times)
        figures[f"thread_percent.{name}"] = busiest * 100 / total
        figures[f"threads.{name}"] = sum(it >= busiest * WORKING_SHARE_MIN for it in times)
    return figures
