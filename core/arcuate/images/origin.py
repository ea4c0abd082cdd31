"""Whether a photograph was taken as a model's training photographs were. Its cut-offs promise nothing for others."""

import numpy as np
import pandas as pd

_TRAITS = {"size": 0.25, "shape": 0.1, "framing": 0.0, "red": 0.03, "green": 0.03}  # how far each may lie outside
_WORDS = {"red": "colour", "green": "colour"}


def _traits(table: pd.DataFrame) -> np.ndarray:
    """[photographs, traits]. Framing is whether it shows the camera's round mask."""
    width, height = np.log(table["width"]), np.log(table["height"])
    return np.column_stack([width, width - height, table["off_centre"].notna(), table["red"], table["green"]])


def spans(table: pd.DataFrame) -> np.ndarray:
    """[2, traits]: the least and the most that will pass."""
    traits, margin = _traits(table), np.array(list(_TRAITS.values()))
    return np.stack([traits.min(axis=0) - margin, traits.max(axis=0) + margin])


def strangeness(table: pd.DataFrame, allowed: np.ndarray) -> list[str]:
    """For each photograph, how it differs; empty if it does not."""
    traits = _traits(table)
    names = np.array([_WORDS.get(name, name) for name in _TRAITS])
    differing = (" and ".join(dict.fromkeys(names[row])) for row in (traits < allowed[0]) | (traits > allowed[1]))
    return [
        how and f"It is unlike the training photographs in {how}, so it may be from another camera."
        for how in differing
    ]
