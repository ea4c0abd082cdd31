"""Archetypal analysis (Cutler and Breiman): any field as a mixture of a few extreme patterns of total deviation."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from arcuate.cohort.grids import X, Y
from arcuate.errors import InputError, quoted
from arcuate.fields import fitted
from arcuate.fields.orders import unit
from arcuate.progress import Progress, silent

COUNT, MAX_COUNT = 16, 30
_FIELDS_EACH, _SAMPLE, _ROUNDS = 10, 3000, 25
_FAR = np.hypot(X, Y)


def _templates() -> dict[str, np.ndarray]:
    """Where each named pattern has its loss. The names are model-labelled, not a clinician's."""
    shapes = {
        "Central island": _FAR > 13,
        "Temporal island": X < 12,
        "Central and nasal loss": (np.abs(Y) < 12) & (X < 12),
        "Peripheral ring": _FAR > 19,
        "Central scotoma": _FAR < 13,
        "Nasal hemianopia": X < 0,
        "Temporal hemianopia": X > 0,
        "Nasal loss": X < -12,
        "Temporal wedge": X > 12,
        "Double arcuate": (X < -6) | ((np.abs(Y) > 6) & (X < 18)),
    }
    for side, half in (("Superior", Y > 0), ("Inferior", Y < 0)):
        shapes |= {
            f"{side} altitudinal": half,
            f"{side} arcuate": half & ((X < -6) | (np.abs(Y) > 6)),
            f"{side} nasal step": half & (X < -12),
            f"{side} nasal quadrant": half & (X < 0),
            f"{side} temporal quadrant": half & (X > 0),
            f"{side} paracentral": half & (_FAR < 16) & (np.abs(Y) < 12) & (X < 6),
            f"{side} peripheral": half & (np.abs(Y) > 12),
        }
    return shapes


def _names(patterns: np.ndarray) -> tuple[str, ...]:
    """Each pattern takes the name of the template that fits its loss best. The first, the mildest, may be normal."""
    shapes = _templates()
    masks = np.array(list(shapes.values()), float)
    best = np.argmin(patterns @ unit(masks, 1).T, axis=1)
    names, seen = [], Counter[str]()
    for number, (pattern, shape) in enumerate(zip(patterns, best, strict=True)):
        name = list(shapes)[shape]
        if pattern.max() < -18:
            name = "Near-total loss"
        elif pattern.std() < 2.5:
            name = "Normal" if number == 0 and pattern.mean() > -3 else "Diffuse loss"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return tuple(names)


def mixtures(fields: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """[fields, corners]: weights, none negative and summing to 1, whose mixture of `corners` is nearest each field.

    Those weights minimise |w (corners - field)|. Any non-negative solution that also pulls their sum towards 1 lies
    along the same direction, so one NNLS and a division solve it exactly.
    """
    from scipy.optimize import nnls

    if len(corners) < corners.shape[1]:  # only the space that the corners span matters
        basis = np.linalg.qr(corners.T)[0]
        fields, corners = fields @ basis, corners @ basis
    system, target = np.ones((corners.shape[1] + 1, len(corners))), np.eye(corners.shape[1] + 1)[-1]
    weights = np.empty((len(fields), len(corners)))
    for row, field in enumerate(fields):
        np.subtract(corners.T, field[:, None], out=system[:-1])
        weights[row] = nnls(system, target, maxiter=50 * len(system))[0]
    return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Archetypes:
    patterns: np.ndarray  # [archetypes, 52] dB, the mildest first
    names: tuple[str, ...]
    source: str
    licence: str = ""
    simulated: bool = False

    def weights(self, td: np.ndarray) -> np.ndarray:
        return mixtures(td, self.patterns)

    def to_json(self) -> str:
        about = {"source": self.source, "licence": self.licence, "simulated": self.simulated, "names": self.names}
        return fitted.as_json({"patterns": self.patterns}, 2, **about, naming="model-labelled")

    @classmethod
    def from_json(cls, data: bytes, name: str) -> Self:
        advice = f"{quoted(name)} is not a file of archetypes in format {fitted.FORMAT}. Fit them again."
        try:
            saved = json.loads(data)
            patterns, names = np.array(saved["tables"]["patterns"], float), tuple(map(str, saved["names"]))
            sound = saved["format"] == fitted.FORMAT and patterns.shape == (len(names), 52)
            about = str(saved["source"]), str(saved["licence"]), bool(saved["simulated"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(advice) from error
        if not sound or not 2 <= len(set(names)) == len(names) <= MAX_COUNT or not (np.abs(patterns) < 60).all():
            raise InputError(advice)
        return cls(patterns, names, *about)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.from_json(Path(path).read_bytes(), Path(path).name)
        except OSError as error:
            raise InputError(f"{quoted(path)} cannot be opened: {error.strerror}. Check the path.") from error


@cache
def shipped_archetypes() -> Archetypes:
    return Archetypes.load(fitted.path("archetypes"))


def fit_patterns(
    td: np.ndarray, count: int = COUNT, seed: int = 0, starts: int = 2, progress: Progress = silent
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The best of several starts, from at most 3,000 of these fields: the patterns, and their names."""
    if not 2 <= count <= MAX_COUNT or seed < 0:
        raise InputError(f"There can be 2 to {MAX_COUNT} archetypes, and the seed is 0 or more.")
    td = np.unique(td, axis=0)
    if len(td) < _FIELDS_EACH * count:
        raise InputError(
            f"{count} archetypes need {_FIELDS_EACH * count} different, whole and reliable 24-2 fields, and this "
            f"cohort has {len(td):,}. Ask for fewer, or use the shipped ones."
        )
    rng = np.random.default_rng(seed)
    td, fits = rng.permutation(td)[:_SAMPLE], []
    for start in range(starts):
        patterns = _spread_out(td, count, rng)
        for step in range(_ROUNDS):
            progress((start + step / _ROUNDS) / starts)
            weights = mixtures(td, patterns)
            residual = td - weights @ patterns
            for k in np.flatnonzero(weights.any(axis=0)):  # each in turn moves to its best place within the fields
                own = weights[:, k]
                moved = mixtures((patterns[k] + own @ residual / (own @ own))[None], td)[0] @ td
                residual -= np.outer(own, moved - patterns[k])
                patterns[k] = moved
        fits.append(((residual**2).sum(), patterns))
    best = min(fits, key=lambda fit: fit[0])[1]
    best = best[np.argsort(-best.mean(axis=1))].round(2)
    return best, _names(best)


def _spread_out(td: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Starting fields, each likely to be far from the mixtures of those before it."""
    chosen = td[[td.mean(axis=1).argmax(), td.mean(axis=1).argmin()]]
    while len(chosen) < count:
        missed = ((td - mixtures(td, chosen) @ chosen) ** 2).sum(axis=1) ** 2 + 1e-9
        chosen = np.vstack([chosen, td[rng.choice(len(td), p=missed / missed.sum())]])
    return chosen
