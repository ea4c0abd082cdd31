"""Install Arcuate into `.venv`, then open the app (`python run.py`) or run the tests (`python run.py test`)."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Run pip unless this very set of requirements is already in place, so later starts need no network."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("requirements.txt", "pyproject.toml"))
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted + extras.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    project = ["-e", f".{extras}"] if extras else []
    if subprocess.call([PYTHON, "-m", "pip", "install", "-r", "requirements.txt", *project], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything has checked the version
        sys.exit("Arcuate needs Python 3.11 or newer.")
    testing = arguments[:1] == ["test"]
    install("[dev]" if testing else "")
    command = ["pytest", *arguments[1:]] if testing else ["arcuate", "app", *arguments]
    try:
        return subprocess.call([PYTHON, "-m", *command], cwd=ROOT)
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
