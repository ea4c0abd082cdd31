"""Corrections and answers that a user confirmed for one export, kept for the next."""

import re
from pathlib import Path
from typing import Literal

import pydantic

from arcuate.cohort.cohort import Cohort
from arcuate.errors import InputError, quoted
from arcuate.request import Value
from arcuate.store.files import write_whole
from arcuate.store.owners import folders, own_folder


class SavedMapping(Value):
    format_version: Literal[1] = 1
    mapping: dict[str, str]
    answers: dict[str, str]


def _file(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        raise InputError(f"A mapping's name is up to 60 letters, digits, spaces and hyphens, not {quoted(name)}.")
    return f"mapping {name.strip().casefold()}.json"


def save_mapping(name: str, cohort: Cohort) -> None:
    """Keep how this cohort was read. It holds headers and answers, and no patient's values."""
    saved = SavedMapping(mapping=cohort.corrections, answers=cohort.answers)
    write_whole(own_folder("mappings") / _file(name), saved.model_dump_json(indent=2).encode())


def _paths() -> dict[str, Path]:
    found = [path for folder in folders("mappings")[::-1] for path in folder.glob("mapping *.json")]
    return {path.stem.removeprefix("mapping "): path for path in found}


def list_mappings() -> list[str]:
    return sorted(_paths())


def load_mapping(name: str) -> SavedMapping:
    path = _paths().get(name.strip().casefold())
    if path is None:
        raise InputError(f"There is no saved mapping {quoted(name)}. Saved: {', '.join(list_mappings()) or 'none'}.")
    try:
        return SavedMapping.model_validate_json(path.read_bytes())
    except pydantic.ValidationError as error:
        raise InputError(f"The mapping {quoted(name)} is damaged, or from a newer Arcuate. Save it again.") from error
