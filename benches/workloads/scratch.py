"""The directories in which hubs run, and when their files may go."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from .setup import LeftOut

#: For a minute, ext4 without a journal steps over each freed inode whenever it creates a file.
FREED_INODE_SECONDS = 65
#: So few freed inodes slow nothing down.
FEW_FILES = 1000


def clean_up_on_signals() -> None:
    """So that hubs and servers are stopped and file systems unmounted, as after Ctrl-C."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit("stopped by a signal"))


def keep_if_crowded(directory: Path, new_place: Path) -> None:
    """Many small files stay until the round is over; see FREED_INODE_SECONDS."""
    if any(itertools.islice(directory.rglob("*"), FEW_FILES, None)):
        directory.rename(new_place)


@contextlib.contextmanager
def for_round(out: Path) -> Iterator[Path]:
    """The time of its removal is kept in a file, since the next run has to wait too."""
    directory = tempfile.TemporaryDirectory(dir=out, prefix="scratch-")
    try:
        yield Path(directory.name)
    finally:
        held_files = any(Path(directory.name).iterdir())
        directory.cleanup()
        os.sync()
        if held_files:
            (out / "last-cleanup").touch()


def wait_for_freed_inodes(out: Path) -> None:
    marker = out / "last-cleanup"
    seconds = marker.stat().st_mtime + FREED_INODE_SECONDS - time.time() if marker.exists() else 0
    if seconds > 0:
        print(f"waiting {seconds:.0f} s, since many files were just removed", file=sys.stderr)
        time.sleep(seconds)


def run(*command: object) -> str:
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    except FileNotFoundError:
        raise LeftOut(f"{command[0]} is not installed") from None
    if done.returncode:
        raise LeftOut(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


@contextlib.contextmanager
def journalled_ext4(parent: Path, size_bytes: int) -> Iterator[Path]:
    """A new file system on a loop device, mounted below `parent` for the `with` block."""
    if os.geteuid() != 0:
        raise LeftOut("only root can mount a loop device")
    with tempfile.TemporaryDirectory(dir=parent) as directory:
        image, mount_point = Path(directory, "image"), Path(directory, "mounted")
        mount_point.mkdir()
        run("fallocate", "--length", size_bytes, image)
        # Otherwise the kernel would still be writing the inode tables during the measurement.
        eager = "nodiscard,lazy_itable_init=0,lazy_journal_init=0"
        run("mkfs.ext4", "-q", "-O", "has_journal", "-E", eager, image)
        # Direct I/O keeps the image out of the page cache, as a real disk is.
        device = run("losetup", "--find", "--show", "--direct-io=on", image)
        try:
            run("mount", device, mount_point)
            try:
                yield mount_point
            finally:
                # Lazily, so that it goes even if a killed hub has not yet let go of its files.
                subprocess.run(["umount", "--lazy", mount_point], check=True)
        finally:
            subprocess.run(["losetup", "--detach", device], check=True)
