"""Outside material that is not part of the repository. Tests that need it skip without it."""

import os
import sys
from pathlib import Path

import pytest

DIRECTORY = Path(os.environ["CONSIGN_SHARED"])


def as2probe():
    if not DIRECTORY.is_dir():
        pytest.skip(f"{DIRECTORY} is absent", allow_module_level=True)
    sys.path.append(str(DIRECTORY / "tools"))
    return __import__("as2probe")
