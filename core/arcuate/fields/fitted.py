"""The tables that ship in data/fields: named arrays as JSON, each with its source and licence."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from arcuate.paths import BUNDLE

FORMAT = 1


def path(name: str) -> Path:
    return BUNDLE / "data" / "fields" / f"{name}.json"


@cache
def shipped(name: str) -> dict[str, np.ndarray]:
    return {key: np.array(values) for key, values in json.loads(path(name).read_bytes())["tables"].items()}


def as_json(tables: Mapping[str, Any], decimals: int, **about: Any) -> str:
    """One line for each table."""

    def line(key: str, value: Any) -> str:
        return f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"

    head = ",\n ".join(line(key, value) for key, value in ({"format": FORMAT} | about).items())
    body = ",\n  ".join(line(key, np.round(np.array(own, float), decimals).tolist()) for key, own in tables.items())
    return f'{{\n {head},\n "tables": {{\n  {body}\n }}\n}}\n'
