"""Bring wide tables and several sheets to one long table. Rows keep their spreadsheet number as their index."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from arcuate.cohort.names import Header
from arcuate.cohort.reading import Reading
from arcuate.cohort.variables import KEYS, VARIABLES, variable
from arcuate.errors import InputError, quoted

CLOCKS = ("date", "years", "visit")


def to_long(columns: Mapping[str, pd.Series], headers: Mapping[str, Header]) -> pd.DataFrame:
    """One row for each side and visit that the headers name. `headers` gives each column's final name."""
    sides = sorted({header.side for header in headers.values()} - {""})
    visits = sorted({header.visit for header in headers.values() if header.visit is not None})
    names = {header.variable for header in headers.values()}
    if sides and "eye" in names:
        sided = next(name for name, header in headers.items() if header.side)
        raise InputError(
            f"The table has an eye column, and also a column for one side, {quoted(sided)}. "
            "Map one of them to 'ignore'."
        )
    blocks = []
    for side in sides or [""]:
        for number, visit in enumerate(visits or [None]):
            block, own = {}, []
            for name, header in sorted(headers.items(), key=lambda item: (item[1].side, item[1].visit is not None)):
                entry = variable(header.variable)
                lasting = number == 0 or entry.per_eye or entry.group in ("outcome", "other")
                if header.side in ("", side) and (header.visit == visit or (header.visit is None and lasting)):
                    block[header.variable] = columns[name]
                    if (header.visit is not None) if number else header.side:
                        own.append(header.variable)
            frame = pd.DataFrame(block)
            if own:
                frame = frame[frame[own].notna().any(axis=1)]
            if side:
                frame = frame.assign(eye=side)
            blocks.append(frame if visit is None else frame.assign(visit=float(visit)))
    return pd.concat(blocks).sort_index(kind="stable") if len(blocks) > 1 else blocks[0]


def _keys(frame: pd.DataFrame) -> list[str]:
    return [key for key in KEYS if key in frame]


def pick_visit_sheet(frames: Mapping[str, pd.DataFrame]) -> str | None:
    """The sheet that the others describe, when each of those has one row for an eye or a patient. Else None."""
    if not all("patient_id" in frame for frame in frames.values()):
        return None
    repeating = [
        name for name, frame in frames.items() if frame.dropna(subset="patient_id").duplicated(_keys(frame)).any()
    ]
    main = (
        repeating[0]
        if repeating
        else max(frames, key=lambda name: sum(key in frames[name] for key in ("eye", *CLOCKS)))
    )
    others = [frame for name, frame in frames.items() if name != main]
    joinable = all(set(_keys(frame)) <= set(frames[main]) and not set(frame) <= set(frames[main]) for frame in others)
    return main if len(repeating) <= 1 and joinable else None


def join_baseline(visits: pd.DataFrame, baseline: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Add a sheet with one row for each eye or patient. Its measurements belong to the first visit alone."""
    keys = _keys(visits)
    baseline = baseline.dropna(subset=_keys(baseline))
    if _keys(baseline) != keys:
        baseline = visits[keys].dropna().drop_duplicates().merge(baseline, on="patient_id")
    clock = next((name for name in CLOCKS if name in visits), None)
    if clock and clock not in baseline:
        # Follow-up that starts after time 0, or after visit 1, leaves the baseline as a visit of its own.
        start = baseline[keys].merge(visits.groupby(keys)[clock].min().reset_index(), how="left")[clock].to_numpy()
        baseline = baseline.assign(**{clock: start if clock == "date" else np.fmin(start, float(clock == "visit"))})
    on = [*keys, clock] if clock else keys
    merged = visits.reset_index(names="\0row").merge(baseline, on=on, how="outer", suffixes=("", "\0baseline"))
    for name in baseline.columns.intersection(visits.columns).difference(on):
        theirs = merged.pop(f"{name}\0baseline")
        if differing := int((merged[name].notna() & theirs.notna() & merged[name].ne(theirs)).sum()):
            reading.note(f"For {differing:,} eyes this differs from the first visit's value, which is used.", name)
        merged[name] = merged[name].fillna(theirs)
    own = [name for name in baseline if name not in visits and name not in VARIABLES]
    if own:
        merged[own] = merged.groupby(keys, dropna=False)[own].transform("first")
    merged = merged.sort_values("\0row", kind="stable")
    return merged.set_index(merged.pop("\0row").fillna(0).astype(int).rename(None))
