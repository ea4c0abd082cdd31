"""A model on disk: `card.json` and the safetensors files that it names by their SHA-256.

The card is written last, by an atomic rename. Until then a reader sees the old model, and afterwards the new one.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pydantic
import safetensors
import safetensors.numpy
from filelock import FileLock

from arcuate.card import FORMAT_VERSION, Card
from arcuate.errors import InputError, quoted
from arcuate.model import Model
from arcuate.store.files import UNFINISHED, write_whole

CARD = "card.json"
PARTS = ("weights", "scores")


def part_name(part: str, digest: str) -> str:
    return f"{part}-{digest[:16]}.safetensors"


def pack(model: Model) -> dict[str, bytes]:
    """The model's files by name, the card last."""
    blobs = {
        part: safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        for part in PARTS
        if (arrays := getattr(model, part)) is not None
    }
    digests = {part: hashlib.sha256(blob).hexdigest() for part, blob in blobs.items()}
    card = model.with_card(files=digests).card.model_dump_json(indent=2) + "\n"
    return {part_name(part, digests[part]): blob for part, blob in blobs.items()} | {CARD: card.encode()}


def parse_card(text: bytes, name: str) -> Card:
    try:
        content = json.loads(text)
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"The model {quoted(name)} was saved by a newer Arcuate. Upgrade to open it.")
        return Card.model_validate(content)
    except (json.JSONDecodeError, UnicodeError, RecursionError, KeyError, TypeError, pydantic.ValidationError) as error:
        raise damaged(name, "its card cannot be read") from error


def unpack(fetch: Callable[[str], bytes], name: str) -> Model:
    """`fetch` gives a file's bytes, and raises KeyError or FileNotFoundError when there is none."""
    parts = {}
    try:
        card = parse_card(fetch(CARD), name)
        for part in card.files.keys() & PARTS:
            try:
                blob = fetch(part_name(part, card.files[part]))
            except (KeyError, FileNotFoundError):
                continue  # scores may be withheld; absent weights are caught below
            if hashlib.sha256(blob).hexdigest() != card.files[part]:
                raise damaged(name, f"its {part} do not match its card")
            parts[part] = safetensors.numpy.load(blob)
        return Model(card, parts["weights"], parts.get("scores"))
    except (KeyError, FileNotFoundError, safetensors.SafetensorError) as error:
        raise damaged(name, "its card or its weights are missing") from error


def damaged(name: str, cause: str) -> InputError:
    return InputError(f"{quoted(name)} is damaged or is not a model: {cause}. Train or export it again.")


def check_destination(folder: Path) -> None:
    """A model may replace a model, and nothing else."""
    if folder.is_file():
        raise InputError(f"{quoted(folder)} is a file. Name a folder for the model.")
    if (folder / CARD).exists():
        parse_card((folder / CARD).read_bytes(), str(folder / CARD))


def save(model: Model, folder: Path) -> None:
    """Writers take turns, so that none clears away another's files."""
    files = pack(model)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / f"{UNFINISHED}lock", mode=0o600):
            for name, content in files.items():
                write_whole(folder / name, content)
            for pattern in (*(part_name(part, "?" * 16) for part in PARTS), f"{UNFINISHED}????????"):
                for path in folder.glob(pattern):
                    if path.name not in files:
                        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"The model could not be saved in {quoted(folder)}: {error.strerror}.") from error


def load(folder: Path) -> Model:
    return unpack(lambda name: (folder / name).read_bytes(), str(folder))
