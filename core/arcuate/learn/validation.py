"""Cross-validation by patient: every eye is scored by a whole pipeline that never saw its patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arcuate.card import LEVEL
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.fitting import Fitted, Split, fit_ensembles
from arcuate.learn.folds import patient_folds
from arcuate.learn.problem import FOLDS, Problem
from arcuate.progress import Progress, part, silent


@dataclass(frozen=True, eq=False)
class Validation:
    final: Ensemble  # fitted on every eye
    predictions: dict[str, np.ndarray]  # "model", "linear" and "trivial", each [repeats, eyes]
    covered: np.ndarray  # [repeats, eyes]: whether the outcome lay in its interval


def outer_folds(problem: Problem, repeat: int) -> np.ndarray:
    return patient_folds(problem.patient, problem.y if problem.binary else None, FOLDS, _seed(problem, repeat))


def _seed(problem: Problem, repeat: int) -> int:
    return problem.request.seed + repeat * 1_000_003


def held_out_fits(
    problem: Problem, repeat: int, masks: Sequence[np.ndarray], progress: Progress, final: bool = False
) -> Iterator[tuple[np.ndarray, Fitted]]:
    """For each mask of inputs and each fold, the held-out eyes and the fit without them. `final` adds a fit to all."""
    fold = outer_folds(problem, repeat)
    splits = [Split(fold != k, used) for used in masks for k in range(FOLDS + final)]
    fits = fit_ensembles(problem, splits, _seed(problem, repeat), progress)
    return ((~split.train, fitted) for split, fitted in zip(splits, fits, strict=True))


def cross_validate(problem: Problem, progress: Progress = silent) -> Validation:
    repeats = problem.request.repeats
    predictions = {name: np.empty((repeats, len(problem.y))) for name in ("model", "linear", "trivial")}
    covered = np.zeros((repeats, len(problem.y)))
    everything = [np.ones(len(problem.inputs), bool)]
    for repeat in range(repeats):
        for test, fitted in held_out_fits(problem, repeat, everything, part(progress, repeat, repeats), repeat == 0):
            if not test.any():
                final = fitted.ensemble
                continue
            x = problem.x[test]
            predicted = predictions["model"][repeat, test] = fitted.ensemble.predict(x)
            predictions["linear"][repeat, test] = fitted.baseline(x)
            predictions["trivial"][repeat, test] = problem.y[~test].mean()
            if not problem.binary:
                covered[repeat, test] = np.abs(problem.y[test] - predicted) <= fitted.ensemble.half_width(
                    x, predicted, LEVEL
                )
    return Validation(final, predictions, covered)
