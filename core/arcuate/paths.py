"""Where the app's own files and the user's files are."""

import os
from pathlib import Path

import platformdirs

from arcuate.errors import InputError

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the app, the shipped models and the data tables inside the package; a checkout has them at its root.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]


def home(*parts: str) -> Path:
    """A private folder under ARCUATE_HOME, created on first use."""
    path = Path(os.environ.get("ARCUATE_HOME") or platformdirs.user_data_dir("arcuate", appauthor=False)).expanduser()
    try:
        for part in ("", *parts):
            (path := path / part).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Arcuate's folder cannot be made: {error.strerror}. Set ARCUATE_HOME to another.") from error
    return path
