"""Keys from the `openssl` command."""

import subprocess
from pathlib import Path
from typing import NamedTuple

RSA = ["rsa:2048"]
EC = ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]


class Key(NamedTuple):
    key: Path
    cert: Path


def openssl(*arguments, data=b""):
    done = subprocess.run(["openssl", *arguments], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def make_key(directory, name, kind=RSA):
    new = Key(directory / f"{name}.key", directory / f"{name}.crt")
    files = ["-keyout", new.key, "-out", new.cert]
    openssl("req", "-x509", "-nodes", "-subj", f"/CN={name}", "-newkey", *kind, *files)
    return new
