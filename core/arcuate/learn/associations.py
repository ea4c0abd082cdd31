"""One input against the outcome: odds ratios as in the screening paper's Table 1, and an adjusted effect."""

import numpy as np
import pandas as pd
import torch
from scipy import special

from arcuate.cohort.visits import describe
from arcuate.errors import InputError
from arcuate.learn.linear import fit_linear
from arcuate.learn.problem import Problem


def odds_ratios(problem: Problem, level: float) -> pd.DataFrame:
    """Univariable logistic regressions, with errors that allow for a patient's two eyes."""
    if not problem.binary:
        raise InputError("Odds ratios need a yes-or-no outcome.")
    rows = []
    for entry, values in zip(problem.inputs, problem.x.T, strict=True):
        known = np.isfinite(values)
        if entry.levels:
            usual = int(np.bincount(values[known].astype(int)).argmax())
            terms = [(f"{name} against {entry.levels[usual]}", values == k, known & np.isin(values, [k, usual]), 1.0)
                     for k, name in enumerate(entry.levels) if k != usual]  # fmt: skip
        else:
            step = 0.1 if entry.high - entry.low <= 1 and describe(entry.name).kind != "flag" else 1.0
            terms = [
                (
                    "yes against no" if describe(entry.name).kind == "flag" else f"{step:g} {entry.unit}".strip(),
                    values,
                    known,
                    step,
                )
            ]
        for per, column, eyes, step in terms:
            x, y = column[eyes].astype(float), problem.y[eyes]
            slope, se = _logistic(x / step, y, problem.patient[eyes])
            margin = special.ndtri((1 + level) / 2) * se
            groups = pd.Series(x).groupby(y).agg(["mean", "std"]).reindex([0, 1]).to_numpy().ravel()
            rows.append(
                {"feature": entry.name, "per": per}
                | dict(zip(("mean_without", "sd_without", "mean_with", "sd_with"), groups, strict=True))
                | dict(
                    zip(("odds_ratio", "lower", "upper"), np.exp([slope, slope - margin, slope + margin]), strict=True)
                )
                | {"p_value": 2 * special.ndtr(-abs(slope) / se)}
            )
    return pd.DataFrame(rows)


def _logistic(x: np.ndarray, y: np.ndarray, patient: np.ndarray) -> tuple[float, float]:
    """The slope and its sandwich error. NaN when the classes do not overlap, for then no finite slope exists."""
    cases, controls = x[y == 1], x[y == 0]
    if not (cases.size and controls.size) or cases.min() >= controls.max() or cases.max() <= controls.min():
        return np.nan, np.nan
    design = np.column_stack([(x - x.mean()) / x.std(), np.ones(len(x))])
    beta = fit_linear(torch.tensor(design.T[:1]), torch.tensor(y), torch.ones(1, len(y)), 1e-8, binary=True)[0].numpy()
    fitted = special.expit(design @ beta)
    bread = np.linalg.inv(design.T @ (design * (fitted * (1 - fitted))[:, None]))
    sums = np.array([np.bincount(patient, column * (y - fitted)) for column in design.T])
    return beta[0] / x.std(), np.sqrt((bread @ sums @ sums.T @ bread)[0, 0]) / x.std()


def adjusted_effect(problem: Problem, name: str, level: float) -> np.ndarray:
    """The least-squares effect of one input on a number, the others held, and its interval allowing for two eyes."""
    column = [entry.name for entry in problem.inputs].index(name)
    known = np.isfinite(problem.x[:, column])
    table = pd.DataFrame(problem.x[known].astype(float))
    others = np.column_stack([np.ones(len(table)), table.fillna(table.mean()).fillna(0).drop(columns=column)])
    both = np.column_stack([table[column], problem.y[known]])
    x, y = (both - others @ np.linalg.lstsq(others, both)[0]).T
    spread = max(x @ x, 1e-9)
    effect, spare = x @ y / spread, max(len(x) - others.shape[1] - 1, 1)
    error = np.linalg.norm(np.bincount(problem.patient[known], x * (y - effect * x))) / spread * np.sqrt(len(x) / spare)
    return effect + error * special.stdtrit(spare, (1 + level) / 2) * np.array([0, -1, 1])
