"""What the explorer shows: each eye at its first visit, with its outcomes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from arcuate.cohort import visits
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.variables import KEYS, variable

MAX_GROUPS = 12


def first_visits(cohort: Cohort) -> pd.DataFrame:
    """One row an eye. Outcomes that follow from the visits are added when the cohort does not supply them."""
    names = [name for name in cohort.frame if name not in KEYS and variable(name).group not in ("point", "when")]
    table = visits.eye_table(cohort, names, visits.Window())
    if not cohort.has("iop_reduction") and cohort.repeats("iop"):
        table["iop_reduction"] = visits.iop_reduction(cohort)
    if not cohort.has("progressed") and cohort.repeats("md") and cohort.has("years"):
        table["progressed"] = visits.later_progression(cohort)
    for name in table:
        if variable(name).kind == "flag":
            table[name] = table[name].map({0: "no", 1: "yes"}).astype("str")
    table.insert(0, "eye", cohort.eyes["eye"].replace("", np.nan))
    return table.dropna(axis=1, how="all")


def numeric(table: pd.DataFrame) -> list[str]:
    return table.select_dtypes("number").columns.tolist()


def groupings(table: pd.DataFrame) -> list[str]:
    """The columns that split the eyes into a few groups, outcomes first."""
    names = [name for name in table.select_dtypes("str") if 2 <= table[name].nunique() <= MAX_GROUPS]
    return sorted(names, key=lambda name: variable(name).group != "outcome")


def filtered(table: pd.DataFrame, filters: Mapping[str, Sequence[float] | Sequence[str]]) -> pd.DataFrame:
    """Keep numbers within (low, high), and text among the listed values."""
    for name, allowed in filters.items():
        table = table[table[name].between(*allowed) if name in numeric(table) else table[name].isin(allowed)]
    return table


def baseline_table(table: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """Mean (SD) or count (share) of each variable, for all eyes and for each group."""
    groups = {"All eyes": table} | (
        {f"{variable(by).label}: {level}": rows for level, rows in table.groupby(by)} if by else {}
    )
    rows = [{"Variable": "Eyes", "Missing": ""} | {title: f"{len(eyes):,}" for title, eyes in groups.items()}]
    numbers, categories = numeric(table), groupings(table)
    for name in table.columns.drop(by or []):
        about = {"Missing": f"{table[name].isna().sum():,}"}
        if name in numbers:
            cells = {title: _mean(eyes[name]) for title, eyes in groups.items()}
            rows.append({"Variable": f"{variable(name).title}, mean (SD)"} | about | cells)
        elif name in categories:
            for level in sorted(set(table[name].dropna()) - {"no"}):
                cells = {title: _count(eyes[name].dropna().eq(level)) for title, eyes in groups.items()}
                rows.append({"Variable": f"{variable(name).label}: {level}, n (%)"} | about | cells)
    return pd.DataFrame(rows)[["Variable", *groups, "Missing"]]


def _mean(values: pd.Series) -> str:
    decimals = 1 if values.std() >= 1 else 3
    return f"{values.mean():.{decimals}f} ({values.std():.{decimals}f})" if values.count() > 1 else "–"


def _count(matches: pd.Series) -> str:
    return f"{matches.sum():,} ({matches.mean():.0%})" if len(matches) else "–"
