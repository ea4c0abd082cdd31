"""Ways to split eyes that keep each patient on one side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FOLDS = 5
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Split:
    """One model to fit."""

    train: np.ndarray  # [eyes], bool; nothing about the others may reach the model
    used: np.ndarray  # [inputs], bool
    seed: int


def _dealt(patient: np.ndarray, y: np.ndarray | None, seed: int) -> tuple[np.ndarray, int]:
    """Each eye's patient's place in a shuffle that is sorted by events and by eyes; and the number of patients."""
    _, patient = np.unique(patient, return_inverse=True)
    eyes = np.bincount(patient)
    events = np.zeros_like(eyes) if y is None else np.bincount(patient, weights=y)
    order = np.lexsort((np.random.default_rng(seed).random(len(eyes)), eyes, events))
    return np.argsort(order)[patient], len(eyes)


def patient_folds(patient: np.ndarray, y: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Each eye's fold. With a yes-or-no `y`, patients with the event are dealt out evenly."""
    return _dealt(patient, y, seed)[0] % count


def patient_shares(patient: np.ndarray, y: np.ndarray | None, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each eye's part, where the parts take patients in these proportions, and events likewise."""
    place, patients = _dealt(patient, y, seed)
    spread = np.argsort(np.argsort((np.arange(patients) + seed % 1000) * _GOLDEN % 1))  # even along any run of places
    ends = (np.cumsum(shares)[:-1] / np.sum(shares) * patients).round().clip(1, patients - 1)
    return np.searchsorted(ends, spread[place], side="right")
