"""Two cut-offs with a reject band between them, set on held-out scores so that a promise holds for new patients.

Limits are exact binomial, and count patients: one whose two eyes are both cases is one chance to miss, not two.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import scipy  # which loads its parts on first use

from arcuate.card import LEVEL, Cutoffs, Estimate, Promise
from arcuate.errors import InputError
from arcuate.model import Arrays, Model

_STARTS = 4  # of fixed-sequence tests for a predictive value
_CANDIDATES = 2000


def decide(probability: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.select([probability < low, probability > high], ["negative", "positive"], "refer")


def upper_limit(errors: np.ndarray | int, total: np.ndarray | int, confidence: float) -> np.ndarray:
    """Clopper and Pearson's one-sided limit."""
    return np.where(
        errors < total, scipy.special.betaincinv(errors + 1, np.maximum(total - errors, 1), confidence), 1.0
    )


def patients_needed(rate: float, confidence: float) -> int:
    """The fewest patients, with no error among them, from whom that rate can be promised."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - rate))


@dataclass(frozen=True)
class Rate:
    """A share of eyes. `share` is None when there are none to count."""

    count: int
    total: int
    share: Estimate | None

    @classmethod
    def of(cls, count: int, total: int, patients: int) -> Self:
        """With an exact interval, as wide as if each of the patients gave one eye."""
        if not total:
            return cls(0, 0, None)
        value = count / total
        lower, upper = (
            scipy.special.betaincinv(share * patients + 1, (1 - share) * patients, (1 + LEVEL) / 2)
            if share < 1
            else 1.0
            for share in (1 - value, value)
        )
        return cls(count, total, Estimate(value=value, lower=1 - lower, upper=upper))


@dataclass(frozen=True)
class Operation:
    """What a pair of cut-offs does to the held-out eyes."""

    cutoffs: Cutoffs
    coverage: Rate
    negative: Rate
    missed: Rate
    false_alarms: Rate
    npv: Rate
    ppv: Rate


@dataclass(frozen=True, eq=False)
class Side:
    """One kind of call, made for scores below a threshold. The positive side holds its scores negated. All ascend."""

    eyes: np.ndarray
    wrong_eyes: np.ndarray  # those for which this call would be wrong
    patients: np.ndarray  # each patient's least score
    wrong_patients: np.ndarray  # and their least among such eyes

    @classmethod
    def of(cls, score: np.ndarray, wrong: np.ndarray, patient: np.ndarray) -> Self:
        def least(rows: np.ndarray | slice) -> np.ndarray:
            lowest = np.full(patient.max() + 1, np.inf)
            np.minimum.at(lowest, patient[rows], score[rows])
            return np.sort(lowest[np.isfinite(lowest)])

        return cls(np.sort(score), np.sort(score[wrong]), least(slice(None)), least(wrong))

    def limit(self, threshold: float, confidence: float) -> float:
        errors = int(np.searchsorted(self.wrong_patients, threshold))
        return float(upper_limit(errors, len(self.wrong_patients), confidence))

    def for_rate(self, rate: float, confidence: float, ceiling: float) -> float:
        """The highest threshold at which at most `rate` of those who could be called wrongly are; else -inf.

        Errors only grow with the threshold, so testing upward until one fails spends no confidence on the search.
        """
        total = len(self.wrong_patients)
        allowed = int((scipy.special.bdtr(np.arange(math.ceil(total * rate)), total, rate) <= 1 - confidence).sum())
        return min(float(self.wrong_patients[allowed - 1]), ceiling) if allowed else -np.inf

    def for_value(self, value: float, confidence: float, ceiling: float) -> float:
        """The highest threshold at which at least `value` of the patients called are called rightly; else -inf.

        Low thresholds call too few to prove anything, so the test runs upward from several starts, which depend on
        the scores alone and share the risk.
        """
        risk, total = (1 - confidence) / _STARTS, len(self.patients)
        fewest = patients_needed(1 - value, 1 - risk)
        if fewest >= total:
            return -np.inf
        places = np.unique(np.linspace(fewest, total - 1, _CANDIDATES).astype(int))
        thresholds = self.patients[places]
        called, errors = (np.searchsorted(ranked, thresholds) for ranked in (self.patients, self.wrong_patients))
        passes = np.append(scipy.special.bdtr(errors, called, 1 - value) <= risk, False)
        proven = np.zeros(len(places), bool)
        for start in np.searchsorted(places, np.geomspace(fewest, total, _STARTS + 1)[:-1].round()):
            proven[start : start + passes[start:].argmin()] = True
        return float(thresholds[proven & (thresholds <= ceiling)].max(initial=-np.inf))


@dataclass(frozen=True, eq=False)
class Ledger:
    """A model's held-out scores, sorted once, so that any cut-offs are judged at once."""

    scores: Arrays
    useful: bool = True

    @classmethod
    def of(cls, model: Model) -> Self:
        if model.card.kind != "yes-no":
            raise InputError("Cut-offs belong to yes-or-no models, and this one predicts a number.")
        if model.scores is None:
            raise InputError("This model came without its patients' scores, so its cut-offs are fixed. Retrain it.")
        return cls(model.scores, model.card.useful)

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        score, case, patient = self.scores["score"], self.scores["outcome"] == 1, self.scores["patient"]
        return Side.of(score, case, patient), Side.of(-score, ~case, patient)

    def promised(self, promise: Promise) -> Cutoffs:
        """The cut-offs that decide most within the promise. A model no better than chance decides nobody."""

        def threshold(k: int, ceiling: float) -> float:
            rate, value = ((promise.miss_rate, promise.npv), (promise.false_rate, promise.ppv))[k]
            side = self.sides[k]
            return (
                side.for_value(value, promise.confidence, ceiling)
                if value
                else side.for_rate(rate, promise.confidence, ceiling)
            )

        low, high = (threshold(0, np.inf), -threshold(1, np.inf)) if self.useful else (0.0, 1.0)
        if low > high:  # both sides claim some scores, so they meet in between
            middle = min(max(0.5, high), low)
            low, high = threshold(0, middle), -threshold(1, -middle)
        return self._cutoffs(max(low, 0.0), min(high, 1.0), promise, "default" if promise == Promise() else "promise")

    def _cutoffs(
        self, low: float, high: float, promise: Promise, set_by: Literal["default", "promise", "hand"]
    ) -> Cutoffs:
        negative, positive = self.sides
        return Cutoffs(
            low=low,
            high=high,
            set_by=set_by,
            confidence=promise.confidence,
            promise=promise,
            miss_limit=negative.limit(low, promise.confidence) if low > 0 else 0.0,
            false_alarm_limit=positive.limit(-high, promise.confidence) if high < 1 else 0.0,
            cases=len(negative.wrong_patients),
            controls=len(positive.wrong_patients),
        )

    def operate(self, promise: Promise, low: float | None = None, high: float | None = None) -> Operation:
        """With the cut-offs that the promise allows, except where others are given by hand."""
        cutoffs = self.promised(promise)
        low, high = cutoffs.low if low is None else low, cutoffs.high if high is None else high
        if not 0 <= low <= high <= 1:
            raise InputError(f"Cut-offs must satisfy 0 ≤ lower ≤ upper ≤ 1, and these are {low:g} and {high:g}.")
        if (low, high) != (cutoffs.low, cutoffs.high):
            cutoffs = self._cutoffs(low, high, promise, "hand")
        calls, errors, values = [], [], []
        for side, threshold in zip(self.sides, (low, -high), strict=True):
            eyes, wrong, patients = (
                int(np.searchsorted(v, threshold)) for v in (side.eyes, side.wrong_eyes, side.patients)
            )
            calls.append(eyes)
            errors.append(Rate.of(wrong, len(side.wrong_eyes), len(side.wrong_patients)))
            values.append(Rate.of(eyes - wrong, eyes, patients))
        size = len(side.eyes), len(side.patients)
        return Operation(cutoffs, Rate.of(sum(calls), *size), Rate.of(calls[0], *size), *errors, *values)


def with_cutoffs(model: Model, keep_promise: bool = False) -> Model:
    """With cut-offs from its scores: for the default promise, or for the one that it holds."""
    if model.card.kind != "yes-no":
        return model
    promises = [head.card.cutoffs.promise if keep_promise and head.card.cutoffs else Promise() for head in model.heads]
    pairs = zip(model.heads, promises, strict=True)
    return Model.of_heads([head.with_card(cutoffs=Ledger.of(head).promised(promise)) for head, promise in pairs])
