"""Leave one feature out: refit the whole pipeline without each input or group, on the same splits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from arcuate.cohort.variables import variable
from arcuate.cohort.visits import source_of
from arcuate.device import one_thread
from arcuate.errors import InputError, quoted
from arcuate.learn.metrics import bootstrap, holm, mean_of
from arcuate.learn.problem import Problem
from arcuate.learn.splits import FOLDS
from arcuate.learn.validation import fit_splits, repeat_splits
from arcuate.progress import Progress, silent

# Splits share training patients, so the spread between test patients understates the error. This is Nadeau and
# Bengio's correction, 1/K + n_test/n_train, relative to 1/K.
_OVERLAP = 1 + FOLDS / (FOLDS - 1)
Groups = bool | Mapping[str, Sequence[str]]


def _members(problem: Problem, groups: Groups) -> dict[str, np.ndarray]:
    """What is left out together: each input, each group of the variable table, or the user's groups."""
    names = [entry.name for entry in problem.inputs]
    sources = [source_of(name) for name in names]
    if isinstance(groups, bool):
        keys = np.array([variable(source).group for source in sources] if groups else names)
        return {str(key): keys == key for key in dict.fromkeys(keys)}
    for name in {name for own in groups.values() for name in own} - {*names, *sources}:
        raise InputError(f"{quoted(name)} is not an input. Choose from {', '.join(names)}.")
    return {group: np.isin(names, own) | np.isin(sources, own) for group, own in groups.items()}


@one_thread()
def leave_one_out(problem: Problem, level: float, groups: Groups = False, progress: Progress = silent) -> pd.DataFrame:
    """The rise in mean absolute error, or in Brier score, without each input. `p_value` is one-sided and Holm's.

    RMSE would hang on a few eyes: in GRAPE, two with very high pressures hide even the worth of the first IOP. The
    paper's recipe adds the paper's figures: the rise in RMSE, and a t-test that takes the repeats as independent.
    """
    members = _members(problem, groups)
    if any(own.all() for own in members.values()):
        raise InputError("LOFO needs two or more inputs or groups, so that one remains. Add inputs.")
    problem = problem.head(0) if problem.ensemble else problem
    masks = [np.ones(len(problem.inputs), bool), *(~own for own in members.values())]
    repeats = [repeat_splits(problem, repeat) for repeat in range(problem.repeats)]
    cells = [
        (r, m, replace(split, used=mask))
        for r, own in enumerate(repeats)
        for m, mask in enumerate(masks)
        for split in own
    ]
    losses, squares = np.zeros((len(masks), len(problem.y))), np.zeros((len(masks), len(repeats)))
    for (r, m, split), fit in zip(cells, fit_splits(problem, [split for *_, split in cells], progress), strict=True):
        error = np.abs(fit.output[0] - problem.y) * ~split.train
        losses[m] += error**2 if problem.binary else error
        squares[m, r] += error @ error
    tested = np.array([sum(~split.train for split in own) for own in repeats], dtype=np.uint8)
    counts = tested.sum(axis=0, dtype=float)

    sums = bootstrap(dict(enumerate(map(mean_of, [counts, *losses]))), problem.patient, problem.request.seed)
    draws = np.array(list(sums.values())[1:]) / sums[0]
    increase, resampled = draws[1:, 0] - draws[0, 0], draws[1:, 1:] - draws[0, 1:]

    def reach(share: float) -> np.ndarray:
        return np.sqrt(_OVERLAP) * (np.nanquantile(resampled, share, axis=1) - increase)

    # Errors are skewed, so the standard error is read from the side of the bootstrap that faces zero.
    se = (reach(0.05) / special.ndtri(0.05)).clip(1e-6 * draws[0, 0])
    table = pd.DataFrame(
        {
            "feature": list(members),
            "increase": increase,
            "lower": increase + reach((1 - level) / 2).clip(max=0),
            "upper": increase + reach((1 + level) / 2).clip(min=0),
            "p_value": holm(special.stdtr(problem.cohort.patients - 1, -increase / se)),
        }
    )
    if problem.request.recipe == "paper" and len(repeats) > 1:
        rmse = np.sqrt(squares / tested.sum(axis=1))
        table["paper_increase"], table["paper_p_value"] = paired_t(rmse[1:] - rmse[0])
    return table.sort_values("increase", ascending=False, ignore_index=True)


def paired_t(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row, and the one-tailed p that it is above zero."""
    mean, count = differences.mean(axis=1), differences.shape[1]
    return mean, special.stdtr(count - 1, -mean / (differences.std(axis=1, ddof=1) / np.sqrt(count)).clip(1e-12))
