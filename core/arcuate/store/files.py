"""Write a file whole or not at all, readable by its owner only."""

import os
import tempfile
from pathlib import Path

from arcuate.errors import InputError, quoted

UNFINISHED = ".writing-"


def write_whole(path: Path, content: bytes) -> None:
    try:
        descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=UNFINISHED)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            Path(temporary).replace(path)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{quoted(path.name)} could not be saved in {quoted(path.parent)}: {error.strerror}. What was there "
            "is unchanged."
        ) from error
