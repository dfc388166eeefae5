"""The rows of the table, with their targets."""

from typing import NamedTuple


class Row(NamedTuple):
    """Figures go by their names in a round. `{}` in `work` stands for the figure `size`."""

    work: str
    figure: str
    unit: str
    #: The figures whose sum it is divided by. The target is then about that ratio.
    over: tuple[str, ...] = ()
    against: str = ""
    at_most: float | None = None
    at_least: float | None = None
    size: str = ""


def before(
    work: str,
    figure: str,
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
) -> Row:
    workload, name = figure.split(".")
    return Row(work, figure, unit, (f"{workload}.before.{name}",), "before", at_most, at_least)


def latency(work: str, figure: str, at_most: float) -> Row:
    workload = figure.split(".")[0]
    best = (f"{workload}.floor_ms", f"{workload}.sync_ms")
    return Row(work, figure, "ms", best, "(floor + sync)", at_most)


def full_load(profile: str, target: str, words: str) -> list[Row]:
    workload = f"full_{profile}_{target}"
    work = f"full load for {{}} s, {profile}, to {words}: delivered as it ends"
    rows = [
        Row(work, f"{workload}.delivered_percent", "%", at_least=95, size=f"{workload}.seconds"),
        Row("the same, accepted", f"{workload}.accepted_rate", "/s"),
    ]
    if target == "http":
        rows.append(
            Row("the same, the endpoint's CPU", f"{workload}.endpoint_percent", "% of a core")
        )
    return rows


TARGETS = {"files": "a file writer", "http": "a quick HTTP endpoint", "hub": "another hub"}
#: Workloads whose threads get rows, the threads that always do, and the share that one may have.
THREAD_WORKLOADS = {"secure": "secure in", "outbound": "secure out"}
SINGLE_THREADS = ("catalog", "api", "log")
THREAD_PERCENT_MAX = 3

ROWS = [
    Row("floor: two RSA-2048 private operations", "floor_ms", "ms"),
    Row("the same, with every core at it", "busy_floor_ms", "ms", ("floor_ms",), "floor"),
    Row("a bare TLS handshake, the server's side", "handshake_ms", "ms"),
    Row("one synced write", "sync_ms", "ms"),
    Row("the same, p99", "sync_p99_ms", "ms"),
    *(row for profile in ("secure", "plain") for target in TARGETS.items() for row in full_load(profile, *target)),
    before("secure in, overhead outside RSA", "secure.overhead_ms", "ms", at_most=0.5),
    Row("secure in, RSA", "secure.rsa_ms", "ms", ("secure.floor_ms",), "floor"),
    Row("secure in, CPU per message (an aim)", "secure.cpu_ms", "ms", ("secure.floor_ms",), "floor", at_most=1.25),
    before("secure in, CPU per message", "secure.cpu_ms", "ms"),
    before("secure in, rate", "secure.rate", "/s"),
    Row("secure in, rate", "secure.rate", "/s", ("peer.secure_rate",), "peer"),
    before("secure in, log per message", "secure.log_bytes", "B", at_most=0.85),
    before("secure out, overhead outside RSA", "outbound.overhead_ms", "ms", at_most=0.5),
    Row("secure out, RSA", "outbound.rsa_ms", "ms", ("outbound.floor_ms",), "floor"),
    before("secure out, sender's CPU per message", "outbound.cpu_ms", "ms"),
    before("secure out, rate with the receiver on the same cores", "outbound.rate", "/s"),
    before("plain in, to files", "plain.rate", "/s", at_least=1.7),
    Row("plain in, to files", "plain.rate", "/s", ("peer.plain_rate",), "peer", at_least=2.5),
    before("the same, CPU per message", "plain.cpu_ms", "ms"),
    before("plain in, target stopped", "intake.rate", "/s", at_least=2),
    before("the same, CPU per message", "intake.cpu_ms", "ms"),
    Row("a mailbox drained, with downloads", "mailbox.rate", "/s", ("mailbox.arrival_rate",), "plain in, to it", at_least=1),
    Row("the same, CPU per message", "mailbox.cpu_ms", "ms"),
    Row("the same, the clients' CPU", "mailbox.client_percent", "% of a core"),
    Row("a folder of {} files, to files", "folder.rate", "/s", ("plain.rate",), "plain", at_least=0.4, size="folder.files"),
    Row("the same, furthest from oldest first", "folder.misplaced", "places", at_most=0),
    Row("HTTPS, a connection each, CPU per message", "https.cpu_ms", "ms", ("secure.cpu_ms", "https.handshake_ms"), "(secure in + handshake)", at_most=1.2),
    Row("the same, rate", "https.rate", "/s"),
    latency("one connection, median", "single.p50_ms", 1.4),
    latency("half the peak, p99", "half.p99_ms", 10),
    latency("half the peak with checkpoints and retention, p99", "housekeeping.p99_ms", 20),
    latency("half the peak beside 1 GiB messages, p99", "beside_large.p99_ms", 20),
    Row("a stopped backlog of {}, CPU", "backlog.percent", "% of a core", at_most=2, size="backlog.count"),
    Row("memory per waiting delivery", "backlog.waiting_bytes", "B", at_most=500),
    Row("secure in, on ext4 with a journal", "journal.secure_rate", "/s", ("secure.rate",), "the usual disk"),
    Row("plain in, on ext4 with a journal", "journal.plain_rate", "/s", ("plain.rate",), "the usual disk"),
    Row("secure in, on epoll", "secure_epoll.rate", "/s", ("secure.rate",), "io_uring", at_least=0.8),
    Row("plain in, on epoll", "plain_epoll.rate", "/s", ("plain.rate",), "io_uring"),
    Row("100 MiB, time to the receipt", "large.seconds", "s", ("peer.large_seconds",), "peer", at_most=0.2),
    Row("100 MiB, time until it is written", "large.delivered_seconds", "s"),
    Row("100 MiB, peak memory", "large.mib", "MiB", at_most=100),
    Row("one shard, secure", "one_shard.rate", "/s", ("secure.rate",), "all shards"),
    Row("1,000 partners, 2,000 connections", "partners.rate", "/s", ("secure.rate",), "one partner", at_least=0.8),
    Row("offered twice the peak, accepted", "overload.rate", "/s", ("secure.rate",), "peak", at_least=0.9),
    Row("the same, memory at the end over midway", "overload.memory_growth", "×", at_most=1.1),
    Row("{} stored, rate", "growth.many_rate", "/s", ("growth.few_rate",), "a tenth stored", at_least=0.9, size="growth.stored"),
    Row("the same, slowest first page", "growth.slowest_page_ms", "ms"),
    Row("the same, the first page that slowed most", "growth.page_ratio", "× a tenth stored", at_most=2),
    Row("the same, slowest search for a part", "growth.part_search_ms", "ms", at_most=1000),
    Row("the same, restart after a crash", "growth.many_restart_seconds", "s", ("growth.few_restart_seconds",), "a tenth stored", at_most=3),
    Row("memory per finished message in the window", "growth.key_bytes", "B", at_most=40),
    Row("memory with {} beyond the window", "growth.beyond_window_mib", "MiB", at_most=50, size="growth.stored"),
    Row("a month's report over {} messages of 300 partners", "report.seconds", "s", at_most=2, size="report.stored"),
    Row("the same, the first time", "report.first_seconds", "s", at_most=2),
    Row("idle, memory", "idle.mib", "MiB", at_most=50),
    Row("idle, CPU", "idle.percent", "% of a core", at_most=1),
    Row("idle with a poller of {} partners' folders, CPU", "idle_tree.percent", "% of a core", at_most=1, size="idle_tree.folders"),
]  # fmt: skip
