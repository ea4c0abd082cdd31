"""Two cut-offs with a reject band between them, set on held-out scores.

Limits are exact binomial, and count patients: one whose two eyes are both cases is one chance to miss, not two.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from arcuate.card import LEVEL, Cutoffs, Estimate
from arcuate.errors import InputError
from arcuate.model import Arrays, Model

ERROR_RATE = 0.05
CONFIDENCE = 0.95
PATIENTS_NEEDED = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - ERROR_RATE))


@dataclass(frozen=True)
class Rate:
    """A share of eyes. `share` is None when there are none to count."""

    count: int
    total: int
    share: Estimate | None


@dataclass(frozen=True)
class Operation:
    """What a pair of cut-offs does to the held-out eyes."""

    cutoffs: Cutoffs
    coverage: Rate
    missed: Rate
    false_alarms: Rate
    npv: Rate
    ppv: Rate


def decide(probability: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.select([probability < low, probability > high], ["negative", "positive"], "refer")


def upper_limit(errors: np.ndarray | int, total: int, confidence: float = CONFIDENCE) -> np.ndarray:
    """Clopper and Pearson's one-sided limit."""
    return np.where(errors < total, special.betaincinv(errors + 1, np.maximum(total - errors, 1), confidence), 1.0)


def held_out_scores(model: Model) -> Arrays:
    if model.card.kind != "yes-no":
        raise InputError("Cut-offs belong to yes-or-no models, and this one predicts a number.")
    if model.scores is None:
        raise InputError(
            "This model came without its patients' scores, so it keeps its cut-offs. Retrain it to move them."
        )
    return model.scores


def _worst(scores: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's lowest score for an eye with the outcome, rising; and highest for an eye without, falling."""
    result = []
    for sign, rows in ((1, scores["outcome"] == 1), (-1, scores["outcome"] == 0)):
        least = np.full(scores["patient"].max() + 1, np.inf)
        np.minimum.at(least, scores["patient"][rows], sign * scores["score"][rows])
        result.append(sign * np.sort(least[np.isfinite(least)]))
    return result[0], result[1]


def default_cutoffs(model: Model) -> Cutoffs:
    """The widest decisions that keep both errors within ERROR_RATE.

    A side with too few patients decides nobody, and so does a model that is no better than chance.
    """
    scores = held_out_scores(model)
    return promised_cutoffs(scores) if model.card.useful else _cutoffs(scores, 0.0, 1.0, "default")


def promised_cutoffs(scores: Arrays) -> Cutoffs:
    def boundary(ranked: np.ndarray, nobody: float) -> float:
        allowed = int((upper_limit(np.arange(math.ceil(len(ranked) * ERROR_RATE)), len(ranked)) <= ERROR_RATE).sum())
        return float(ranked[allowed - 1]) if allowed else nobody

    cases, controls = _worst(scores)
    low, high = boundary(cases, 0.0), boundary(controls, 1.0)
    if low > high:  # one cut-off anywhere between them keeps both promises
        low = high = min(max(0.5, high), low)
    return _cutoffs(scores, low, high, "default")


def _cutoffs(scores: Arrays, low: float, high: float, set_by: Literal["default", "hand"]) -> Cutoffs:
    cases, controls = _worst(scores)
    miss = float(upper_limit(int((cases < low).sum()), len(cases))) if low > 0 else 0.0
    alarm = float(upper_limit(int((controls > high).sum()), len(controls))) if high < 1 else 0.0
    return Cutoffs(low=low, high=high, set_by=set_by, confidence=CONFIDENCE, miss_limit=miss, false_alarm_limit=alarm)


def operate(model: Model, low: float, high: float) -> Operation:
    if not 0 <= low <= high <= 1:
        raise InputError(f"Cut-offs must satisfy 0 ≤ lower ≤ upper ≤ 1, and these are {low:g} and {high:g}.")
    scores, default = held_out_scores(model), default_cutoffs(model)
    case, negative, positive = scores["outcome"] == 1, scores["score"] < low, scores["score"] > high

    def rate(counted: np.ndarray, among: np.ndarray) -> Rate:
        count, total = int((counted & among).sum()), int(among.sum())
        if not total:
            return Rate(0, 0, None)
        # As wide as if each patient gave one eye.
        patients, value, side = np.count_nonzero(np.bincount(scores["patient"][among])), count / total, (1 + LEVEL) / 2
        lower, upper = (
            special.betaincinv(share * patients + 1, (1 - share) * patients, side) if share < 1 else 1.0
            for share in (1 - value, value)
        )
        return Rate(count, total, Estimate(value=value, lower=1 - lower, upper=upper))

    return Operation(
        default if (low, high) == (default.low, default.high) else _cutoffs(scores, low, high, "hand"),
        coverage=rate(negative | positive, np.ones_like(case)),
        missed=rate(negative, case),
        false_alarms=rate(positive, ~case),
        npv=rate(~case, negative),
        ppv=rate(case, positive),
    )
