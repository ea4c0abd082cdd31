"""What is worth knowing before training. These only report; `prepare` refuses what cannot be fitted."""

import re

import numpy as np
import pandas as pd

from arcuate.cohort.variables import variable
from arcuate.errors import quoted
from arcuate.learn.problem import Problem

PER_INPUT = 10  # patients, or patients in the rarer class
_SAMPLE = 20_000
_LATER = re.compile(r"(?<![a-z])(final|last|post\w*|follow\w*|later|after|outcome|future)(?![a-z])", re.IGNORECASE)


def check(problem: Problem) -> tuple[str, ...]:
    table = pd.DataFrame(problem.x, columns=[quoted(entry.name) for entry in problem.inputs])
    found = _size(problem)
    if problem.constant:
        found.append(f"Not used, because they are constant: {', '.join(map(quoted, problem.constant))}.")
    rows = table.assign(outcome=problem.y)
    copies = rows.duplicated() & ~rows.assign(patient=problem.patient).duplicated()
    if copies.any() and table.shape[1] > 3 and copies.mean() < 0.5:  # in a coarse table, strangers match by chance
        found.append(
            f"{int(copies.sum()):,} rows duplicate another patient's. If they are one person, give them one id."
        )
    sample = slice(None, None, -(-len(table) // _SAMPLE))
    twins = np.argwhere(np.triu(table[sample].corr(min_periods=10).abs() > 0.999, 1))
    found += [f"The inputs {table.columns[a]} and {table.columns[b]} duplicate each other." for a, b in twins[:5]]
    found += _giveaways(table[sample], problem.y[sample], problem.binary)
    later = [quoted(entry.name) for entry in problem.inputs if _is_later(entry.name)]
    if later:
        found.append(
            f"Measured after the first visit, or with the outcome: {', '.join(later)}. They are unknown for a new "
            "patient, so the figures overstate what can be predicted."
        )
    return tuple(found)


def _size(problem: Problem) -> list[str]:
    count, what = problem.cohort.patients, "patients"
    if problem.binary:
        count, what = min(len(np.unique(problem.patient[problem.y == value])) for value in (0, 1)), "events"
    if count >= PER_INPUT * len(problem.inputs):
        return []
    counted = f"{count} patients{' in the rarer class' * problem.binary} for {len(problem.inputs)} inputs"
    return [f"Few {what}: {counted}, where {PER_INPUT} an input is usual. Expect wide intervals."]


def _is_later(name: str) -> bool:
    group = variable(name).group
    return group in ("follow-up", "outcome") or (group == "other" and bool(_LATER.search(name)))


def _giveaways(table: pd.DataFrame, y: np.ndarray, binary: bool) -> list[str]:
    found, outcome = [], pd.Series(y, table.index)
    for name, values in table.items():
        known = values.notna()
        ranks, seen = values[known].rank(), outcome[known]
        if known.sum() < 20 or seen.nunique() < 2 or ranks.nunique() < 2:
            strength = 0.0
        elif binary:
            strength = 2 * abs(ranks[seen == 1].mean() - ranks[seen == 0].mean()) / len(ranks)  # |2 AUC − 1|
        else:
            strength = abs(ranks.corr(seen.rank()))
        if strength > 0.98:
            found.append(f"{name} alone all but gives away the outcome. Leave it out unless it is known beforehand.")
        elif binary and not known.all() and abs(known.corr(outcome)) > 0.9:
            found.append(f"Whether {name} was recorded gives away the outcome. Leave it out.")
    if not found and not binary and len(table) > 3 * table.shape[1]:
        design = np.column_stack([table.fillna(table.mean()).fillna(0), np.ones(len(table))])
        if np.var(y - design @ np.linalg.lstsq(design, y)[0]) < 1e-3 * np.var(y):
            found.append("The outcome is a sum or difference of the inputs, so together they give it away.")
    return found
