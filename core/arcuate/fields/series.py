"""Each eye's fields in time: which count, and batches of eyes whose series have one shape."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import Cohort
from arcuate.cohort.grids import NUMBERS
from arcuate.cohort.visits import trusted
from arcuate.errors import InputError
from arcuate.fields.engine import NUMPY, Engine, engine_for
from arcuate.fields.maps import Maps
from arcuate.parallel import spread
from arcuate.progress import Progress, silent

MAX_FIELDS = 200
_BATCH = 256
_MAPPED, _WITHOUT_AGE, _OTHER_GRID = range(3)  # the kinds of field; an eye is followed on the first kind that it has
_NO_AGEING = "Ageing cannot be allowed for: give dates, the age at each visit, or the months between fields."


@dataclass(frozen=True)
class Selection:
    """Which fields count. By default, all of them."""

    reliable_only: bool = False
    since: pd.Timestamp | float | None = None  # the new baseline: a date, or years since the first visit
    after_intervention: bool = False

    @property
    def _clock(self) -> str:
        return "date" if isinstance(self.since, pd.Timestamp) else "years"

    def check(self, cohort: Cohort) -> None:
        if self.since is not None and not cohort.has(self._clock):
            raise InputError(f"A new baseline given as {self._clock} needs a '{self._clock}' for each visit.")
        if self.after_intervention and "intervention" not in cohort.frame:
            raise InputError("There is no 'intervention' column to start from. Give the new baseline's date.")

    def rows(self, maps: Maps) -> np.ndarray:
        frame, eye = maps.cohort.frame, maps.cohort.eye_index
        chosen = maps.unreliable != 1 if self.reliable_only else np.ones(len(frame), bool)
        if self.since is not None:
            chosen &= (frame[self._clock] >= self.since).to_numpy()
        if self.after_intervention:
            # A field on the day of an operation was taken before it.
            chosen &= ~frame["intervention"].eq(1)[::-1].groupby(eye[::-1]).cummax()[::-1].to_numpy()
        return chosen


@dataclass(frozen=True, eq=False)
class Batch:
    eyes: np.ndarray  # [eyes], their numbers in the cohort
    rows: np.ndarray  # [eyes, fields], the cohort's
    points: list[int]  # their numbers
    time: np.ndarray  # [eyes, fields], years; where `dated` is false, visits are taken as half a year apart
    deviation: np.ndarray  # [eyes, fields, points], free of normal ageing
    normal: np.ndarray  # [eyes, 1, points]; added to `deviation`, it gives sensitivity at the eye's mean age
    later: np.ndarray  # [eyes, points], the sensitivities of a latest field that is not followed; else NaN
    dated: bool
    standard: bool  # the points are the 24-2's
    mapped: bool  # and `deviation` is total deviation
    engine: Engine

    @property
    def length(self) -> int:
        return self.rows.shape[1]


@dataclass(frozen=True, eq=False)
class Series:
    maps: Maps
    selection: Selection = Selection()
    engine: Engine = NUMPY

    def in_parts(self, work: Callable[["Series", Progress], pd.DataFrame], progress: Progress = silent) -> pd.DataFrame:
        """A table of the whole cohort, made some patients at a time: on every core, and in little memory."""
        cohort, normals, selection = self.maps.cohort, self.maps.normals, self.selection
        engine = engine_for(len(cohort.eyes))

        def one(part: Cohort, report: Progress) -> pd.DataFrame:
            return work(Series(Maps(part, normals), selection, engine), report)

        if len(parts := cohort.parts(engine.visits_at_once)) == 1:
            return one(cohort, progress)
        return pd.concat(spread(one, parts, progress, threads=engine is NUMPY, far=True), ignore_index=True)

    @cached_property
    def chosen(self) -> np.ndarray:
        """Which visits have a field that was asked for."""
        return self.selection.rows(self.maps) & self.maps.tested

    @cached_property
    def followed(self) -> np.ndarray:
        """Those that a series is made of."""
        return trusted(self.chosen, self.maps.column("false_positives"), self.maps.cohort.eye_index)

    @property
    def mapped(self) -> np.ndarray:
        """Those of them that are a whole 24-2 with its deviations."""
        return self.followed & self.maps.mapped

    @cached_property
    def _time(self) -> tuple[np.ndarray, np.ndarray]:
        """Each visit's time, and whether it is in real years."""
        eye, years, visit = self.maps.cohort.eye_index, self.maps.column("years"), self.maps.column("visit")
        dated, numbered = (np.bincount(eye, np.isnan(clock))[eye] == 0 for clock in (years, visit))
        return np.where(dated, years, np.where(numbered, visit, np.arange(len(eye)) - eye.searchsorted(eye)) / 2), dated

    @cached_property
    def _plan(self) -> tuple[dict[tuple, list[np.ndarray]], list[str]]:
        """The eyes' rows, under what their batch has in common; and a note for each eye."""
        maps, (time, dated), age = self.maps, self._time, self.maps.column("age")
        standard, other = ~np.isnan(maps.sensitivity[:, 0]), ~np.isnan(maps.other)
        kinds = {_MAPPED: maps.mapped, _WITHOUT_AGE: standard, _OTHER_GRID: other.any(axis=1)}
        treated = maps.column("intervention") == 1
        set_aside = replace(self.selection, reliable_only=False).rows(maps) & maps.tested & ~self.followed
        groups, notes = defaultdict(list), []
        for own in np.split(np.arange(len(time)), np.flatnonzero(np.diff(maps.cohort.eye_index)) + 1):
            tested = own[self.followed[own]]
            kind = next((k for k, whole in kinds.items() if whole[tested].any()), _MAPPED)
            rows = tested[kinds[kind][tested]]
            said = []
            if len(rows) < len(tested):
                latest = ", among them the latest" * bool(len(rows) and rows[-1] < tested[-1])
                said.append(f"Fields left out for a missing point or age: {len(tested) - len(rows)}{latest}.")
            if dropped := int(set_aside[own].sum()):
                said.append(f"Unreliable fields left out: {dropped}.")
            if doubtful := int((maps.unreliable[rows] == 1).sum()):
                said.append(f"Unreliable fields included: {doubtful}.")
            if len(rows) > 1 and treated[rows[0] : rows[-1]].any():
                said.append("Treatment changed within this series; consider a new baseline.")
            ages_known = kind == _MAPPED and not (np.isnan(maps.device_td[rows, 0]).any() and np.ptp(age[rows]) == 0)
            if not len(tested) and maps.tested[own].any() and not dropped:
                said.append("It has no field since the new baseline.")
            elif not len(rows):
                said.append("It has no whole field to analyse.")
            elif len(rows) > MAX_FIELDS:
                said.append(f"It has over {MAX_FIELDS} fields, which is the limit.")
            elif len(rows) > 1 and not dated[rows[0]] and not ages_known:
                said.append(_NO_AGEING)
            elif len(rows) > 1 and time[rows[0]] == time[rows[-1]]:
                said.append("Its fields all have the same time. Give their dates.")
            else:
                groups[len(rows), bool(dated[rows[0]]), kind, other[rows[0]].tobytes() * (kind == _OTHER_GRID)].append(
                    rows
                )
            notes.append(" ".join(said))
        return groups, notes

    @property
    def notes(self) -> list[str]:
        return self._plan[1]

    def batches(self) -> Iterator[Batch]:
        """Eyes that cannot be followed are in none, and their note says why."""
        maps, engine = self.maps, self.engine
        latest = np.zeros(len(self.notes), int)
        np.maximum.at(latest, maps.cohort.eye_index[self.chosen], np.flatnonzero(self.chosen))
        for (_, dated, kind, used), members in self._plan[0].items():
            standard, own = kind != _OTHER_GRID, np.frombuffer(used, bool)
            points = NUMBERS if standard else [int(name.split("_")[1]) for name in compress(maps.other_names, own)]
            ageing = maps.normals.ageing if standard else maps.normals.ageing.mean()
            for start in range(0, len(members), _BATCH):
                rows = np.array(members[start : start + _BATCH])
                eyes, time = maps.cohort.eye_index[rows[:, 0]], self._time[0][rows]
                seen = maps.sensitivity[rows] if standard else maps.other[rows][..., own]
                elapsed = (time - time.mean(axis=1, keepdims=True))[..., None]
                deviation = maps.td[rows] if kind == _MAPPED else seen - ageing * elapsed
                normal = (seen - deviation).mean(axis=1, keepdims=True)
                later, stale = np.full(seen[:, 0].shape, np.nan), latest[eyes] > rows[:, -1]
                if stale.any():
                    later[stale] = maps.unfinished(latest[eyes[stale]], standard)[:, slice(None) if standard else own]
                mapped = kind == _MAPPED
                yield Batch(eyes, rows, points, time, deviation, normal, later, dated, standard, mapped, engine)

    def by_eye(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table from the batches in the cohort's order, with `patient_id` and `eye` for its `eye_index`."""
        table = table.sort_values("eye_index", kind="stable", ignore_index=True)
        eyes = self.maps.cohort.eyes.iloc[table.pop("eye_index").astype(int)]
        return pd.concat([eyes.reset_index(drop=True), table], axis=1)
