"""What the machine can do at best, measured beside each workload, and what a process uses of it."""

import json
import mmap
import os
import re
import socket
import statistics
import subprocess
import time
from pathlib import Path

BLOCK = 4096
SYNCED_WRITES = 1000


def limits(binary: Path, directory: Path) -> dict[str, float]:
    syncs = synced_writes_ms(directory)
    floor = json.loads(subprocess.check_output([binary, "bench", "--floor", "--json"]))
    return {
        "floor_ms": floor["rsa_ms"],
        "busy_floor_ms": floor["rsa_all_cores_ms"],
        "handshake_ms": floor["handshake_ms"],
        "sync_ms": statistics.median(syncs),
        "sync_p99_ms": statistics.quantiles(syncs, n=100)[-1],
    }


def synced_writes_ms(directory: Path) -> list[float]:
    """The times of direct 4 KiB writes, each with its fdatasync, in a preallocated file."""
    path = directory / "sync-probe"
    file = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_DIRECT)
    os.posix_fallocate(file, 0, BLOCK * SYNCED_WRITES)
    os.fsync(file)
    block, times = mmap.mmap(-1, BLOCK), []
    block.write(os.urandom(BLOCK))
    for number in range(SYNCED_WRITES):
        started = time.perf_counter()
        os.pwrite(file, block, number * BLOCK)
        os.fdatasync(file)
        times.append((time.perf_counter() - started) * 1000)
    os.close(file)
    path.unlink()
    return times


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads, io_uring's workers included."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def cores() -> int:
    return len(os.sched_getaffinity(0))


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else os.uname().machine
    return f"{cores()} cores of {processor}, Linux {os.uname().release}"
