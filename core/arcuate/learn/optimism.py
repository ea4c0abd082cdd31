"""The same network on the same data, reported as the papers report it and as it would do on new patients."""

import numpy as np
import pandas as pd

from arcuate.device import one_thread
from arcuate.learn.metrics import HIGHER_IS_BETTER, across
from arcuate.learn.problem import Problem
from arcuate.learn.scoring import metrics_for
from arcuate.learn.splits import Split, patient_shares
from arcuate.learn.validation import as_recipe, fit_splits
from arcuate.progress import Progress, silent

TRIALS = 20
_DRAWS = 500


@one_thread()
def optimism(problem: Problem, progress: Progress = silent) -> pd.DataFrame:
    """Each way of reporting, from TRIALS 80/20 splits. Intervals show how far the reported figure varies by luck."""
    request = problem.request.model_copy(update={"search": False, "select": False})
    problem = as_recipe(problem, "network", request)
    y, seed, everything = problem.y, request.seed, np.ones(len(problem.inputs), bool)
    events = problem.strata()[1]
    splits = [
        Split(patient_shares(unit, events, [80, 20], seed + trial) == 0, everything, seed + trial)
        for unit in (problem.patient, np.arange(len(y)))
        for trial in range(TRIALS)
    ]
    metrics = metrics_for(problem.kind, papers=True)
    names = ["auc", "accuracy"] if problem.binary else ["rmse", "r"]
    scores = np.array(  # [by patient or by row, trial, test or pooled, metric]
        [
            [[metrics[name](y[rows], fit.output[0, rows])(np.ones((1, rows.sum())))[0] for name in names]
             for rows in (~fit.split.train, np.ones(len(y), bool))]
            for fit in fit_splits(problem, splits, progress)
        ]
    ).reshape(2, TRIALS, 2, len(names))  # fmt: skip

    def best(trials: np.ndarray, reported: int) -> np.ndarray:
        """What is reported of the trial with the best test score, over resamples of the trials."""
        merit = np.nan_to_num(trials[:, 0, 0] * (1 if names[0] in HIGHER_IS_BETTER else -1), nan=-np.inf)
        drawn = np.random.default_rng(seed).integers(TRIALS, size=(_DRAWS, TRIALS))
        return trials[drawn[np.arange(_DRAWS), merit[drawn].argmax(axis=1)], reported]

    ways = {
        "Honest: new patients, every trial counted": scores[0, :, 0],
        "Split by row": scores[1, :, 0],
        f"Best of {TRIALS} on the test set": best(scores[0], 0),
        "Training and test pooled": scores[0, :, 1],
        "All three together": best(scores[1], 1),
    }
    return pd.DataFrame(
        {"reporting": way, "metric": name, **across(values[:, k].tolist()).model_dump()}
        for k, name in enumerate(names)
        for way, values in ways.items()
    )
