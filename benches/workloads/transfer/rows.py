"""The table, with its targets. A figure's name is workload.side.name."""

from ..rows import Row
from ..setup import Figures
from ..table import HEADING, cells, values

PEAK_MIB_MAX = 100


def peak(side: str) -> Row:
    return Row("the same, the hub's peak memory", f"{side}.peak_mib", "MiB", at_most=PEAK_MIB_MAX)


def upload(workload: str, cipher: str) -> list[Row]:
    own, plain, synced = (f"{workload}.{side}.rate" for side in ("hub", "openssh", "synced"))
    work = f"a large file to the SFTP server, {cipher}"
    return [
        Row(work, own, "MiB/s", (plain,), "OpenSSH", at_least=0.7),
        Row("the same", own, "MiB/s", (synced,), "OpenSSH with a sync"),
        peak(f"{workload}.hub"),
    ]


def alone(work: str, side: str) -> list[Row]:
    return [Row(work, f"{side}.rate", "MiB/s"), peak(side)]


ROWS = [
    Row(
        "4 KiB files to the SFTP server",
        "small.hub.rate",
        "/s",
        ("small.openssh.rate",),
        "OpenSSH with a sync for each",
        at_least=1,
    ),
    *upload("large_chacha", "ChaCha20-Poly1305"),
    *upload("large_aes", "AES-256-GCM"),
    *alone("a large file from the SFTP server", "download.hub"),
    *alone("a large file by an SFTP writer, to OpenSSH", "sftp_client.writer"),
    *alone("a large file by an SFTP poller, from OpenSSH", "sftp_client.poller"),
    *alone("a large file by an S3 writer, to MinIO", "s3.writer"),
    *alone("a large file by an S3 poller, from MinIO", "s3.poller"),
]


def table(turns: list[Figures]) -> str:
    rows = [cells(row, turns) for row in ROWS if values(row.figure, turns)]
    return "\n".join([HEADING, *(f"| {' | '.join(row)} |" for row in rows), ""])
