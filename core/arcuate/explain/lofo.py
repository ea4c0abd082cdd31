"""Leave one feature out: refit the whole pipeline without each input, on the same folds, and compare errors."""

import numpy as np
import pandas as pd
from scipy import special

from arcuate.device import one_thread
from arcuate.errors import InputError
from arcuate.learn.metrics import bootstrap, mean_of
from arcuate.learn.problem import FOLDS, Problem
from arcuate.learn.validation import held_out_fits
from arcuate.progress import Progress, part, silent

# Folds share training patients, so the spread between test patients understates the error. This is Nadeau and
# Bengio's correction, 1/K + n_test/n_train, relative to 1/K.
_OVERLAP = 1 + FOLDS / (FOLDS - 1)


@one_thread()
def leave_one_out(problem: Problem, level: float, progress: Progress = silent) -> pd.DataFrame:
    """The rise in mean absolute error, or in Brier score, without each input. `p_value` is one-sided and Holm's.

    RMSE would hang on a few eyes: in GRAPE, two with very high pressures hide even the worth of the first IOP.
    """
    count, repeats = len(problem.inputs), problem.request.repeats
    if count < 2:
        raise InputError("LOFO needs two or more inputs, and this task has one. Add inputs.")
    masks = list(~np.eye(count + 1, count, k=-1, dtype=bool))  # all inputs, then each left out
    losses = np.zeros((count + 1, len(problem.y)))
    for repeat in range(repeats):
        fits = held_out_fits(problem, repeat, masks, part(progress, repeat, repeats))
        for number, (test, fitted) in enumerate(fits):
            error = np.abs(fitted.ensemble.predict(problem.x[test]) - problem.y[test])
            losses[number // FOLDS, test] += (error**2 if problem.binary else error) / repeats

    errors = bootstrap(dict(enumerate(map(mean_of, losses))), problem.patient, problem.request.seed)
    draws = np.array(list(errors.values()))
    increase, resampled = draws[1:, 0] - draws[0, 0], draws[1:, 1:] - draws[0, 1:]

    def reach(share: float) -> np.ndarray:
        return np.sqrt(_OVERLAP) * (np.quantile(resampled, share, axis=1) - increase)

    # Errors are skewed, so the standard error is read from the side of the bootstrap that faces zero.
    se = (reach(0.05) / special.ndtri(0.05)).clip(1e-12)
    table = pd.DataFrame(
        {
            "feature": [entry.name for entry in problem.inputs],
            "increase": increase,
            "lower": increase + reach((1 - level) / 2).clip(max=0),
            "upper": increase + reach((1 + level) / 2).clip(min=0),
            "p_value": holm(special.stdtr(problem.cohort.patients - 1, -increase / se)),
        }
    )
    return table.sort_values("increase", ascending=False, ignore_index=True)


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[np.argsort(order)]
