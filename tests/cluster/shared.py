"""Outside material that is not part of the repository. Tests that need it skip without it."""

import functools
import os
import sys
from pathlib import Path
from typing import Any

import pytest


@functools.cache
def as2probe() -> Any:
    directory = Path(os.environ["CONSIGN_SHARED"])
    if not directory.is_dir():
        pytest.skip(f"{directory} is absent")
    sys.path.append(str(directory / "tools"))
    return __import__("as2probe")
