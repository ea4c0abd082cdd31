"""The files in a folder, a zip or an upload. A zip is read in memory, and nothing is written."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from arcuate.errors import InputError, quoted, unzipping

MAX_FILES = 20_000
MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 8 * 2**30
Source: TypeAlias = str | Path | Mapping[str, bytes]
_LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class File:
    name: str  # its path below the folder, with forward slashes
    size: int
    fetch: Callable[[], bytes]

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise InputError(f"It is over the limit of {MAX_FILE_BYTES // 2**20} MB for one file.")
        with unzipping(InputError("It cannot be opened: it is damaged, locked or gone.")):
            return self.fetch()


@contextmanager
def opened(source: Source) -> Iterator[list[File]]:
    """By name, without hidden files, and without the one folder that a zip may wrap around them."""
    with ExitStack() as stack:
        files = []
        for file in _listed(source, stack):
            if not any(part.startswith((".", "~$")) or part.casefold() in _LITTER for part in file.path.parts):
                files.append(file)
            if len(files) > MAX_FILES:
                raise InputError(f"There are over {MAX_FILES:,} files, which is the limit. Split them.")
        yield sorted(files, key=lambda file: file.name)


def _listed(source: Source, stack: ExitStack) -> Iterator[File]:
    if isinstance(source, Mapping):
        for name, content in source.items():
            if name.lower().endswith(".zip"):
                yield from _zipped(io.BytesIO(content), name, stack, f"{name[:-4]}/" * (len(source) > 1))
            else:
                yield File(name, len(content), partial(bytes, content))
        return
    root = Path(source)
    if root.is_dir():
        for folder, _, names in os.walk(root):
            for path in filter(Path.is_file, (Path(folder, name) for name in names)):
                name = path.relative_to(root).as_posix().encode(errors="backslashreplace").decode()
                yield File(name, path.stat().st_size, path.read_bytes)
    elif not root.is_file():
        raise InputError(f"There is no folder or file {quoted(source)}. Check the path.")
    elif root.suffix.lower() == ".zip":
        yield from _zipped(root, root.name, stack, "")
    else:
        yield File(root.name, root.stat().st_size, root.read_bytes)


def _zipped(content: Path | io.BytesIO, name: str, stack: ExitStack, prefix: str) -> Iterator[File]:
    with unzipping(InputError(f"{quoted(name)} is damaged or is not a zip file. Zip the folder again.")):
        archive = stack.enter_context(zipfile.ZipFile(content))
    entries = {entry.filename.replace("\\", "/"): entry for entry in archive.infolist() if not entry.is_dir()}
    if sum(entry.file_size for entry in entries.values()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{quoted(name)} unpacks to over {MAX_UNPACKED_BYTES // 2**30} GB, which is the limit.")
    tops = {path.partition("/")[:2] for path in entries} - {("__MACOSX", "/"), (".DS_Store", "")}
    wrapper = "".join(min(tops)) if len(tops) == 1 and min(tops)[1] else ""

    def fetch(entry: zipfile.ZipInfo) -> bytes:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)  # no more than it declared

    for path, entry in entries.items():
        yield File(prefix + path.removeprefix(wrapper), entry.file_size, partial(fetch, entry))
