"""Each eye's course: its rate of loss so far, its forecast, and whatever qualifies that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from arcuate.cohort.cohort import LOST_VISIT, Cohort
from arcuate.cohort.variables import MOST_FALSE_POSITIVES, variable
from arcuate.cohort.visits import Window, refused_eyes
from arcuate.decide.pressures import HIGH_IOP, pressures
from arcuate.decide.scope import LOST_VISIT_NOTE, Remarks, append, beyond, each, join, outside_training
from arcuate.device import one_thread
from arcuate.errors import InputError
from arcuate.forecast.joint import Filtered, Forecaster
from arcuate.forecast.series import HORIZON, Series, Visits
from arcuate.forecast.trend import LEAST_FIELDS, RECENT_YEARS, Lines, Rates
from arcuate.model import Model

MAX_YEARS = 20
FAST_LOSS = -1.0  # dB a year
LINE_FIELDS = 3
BEYOND = f"beyond the {HORIZON[1]} years that were validated"
_DOUBTED, _LUCKY, _LARGE_LOSS = 2.0, 5.0, -3.0  # dB
_LINE_NOISE, _LINE_Z = 1.2, 1.645  # a line shows loss when noise of this SD, in dB, would seldom give it


def check_years(years: Sequence[float]) -> None:
    if not len(years) or not all(0 <= year <= MAX_YEARS for year in years):
        raise InputError(f"Give one or more years to forecast, each from 0 to {MAX_YEARS}.")


@dataclass(frozen=True, eq=False)
class Course:
    """Of one measure. Arrays have an entry for every eye of the cohort, NaN where it was never measured."""

    model: Model
    cohort: Cohort
    name: str = "md"
    known: Visits | None = None  # the cohort's, to spare making them again

    @cached_property
    def visits(self) -> Visits:
        return self.known or Visits.of(self.cohort)

    @cached_property
    def filtered(self) -> Filtered:
        return Forecaster.of(self.model).filter(self.visits, self.name)

    @cached_property
    def series(self) -> Series:
        return self.visits.series(self.name)

    @cached_property
    def last_visit(self) -> np.ndarray:
        return Window("latest").bounds(self.cohort)[1]

    @cached_property
    def measured(self) -> np.ndarray:
        return np.unique(self.visits.eye[self.series.rows])

    @cached_property
    def origins(self) -> np.ndarray:
        """Of the measured eyes, the filter's last entry."""
        return self.visits.latest(self.filtered.series, self.last_visit[self.measured])

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From the measured eyes to all, along the last axis."""
        whole = np.full((*values.shape[:-1], len(self.last_visit)), np.nan)
        whole[..., self.measured] = values
        return whole

    @cached_property
    def _latest_row(self) -> np.ndarray:
        return self.series.rows[self.visits.latest(self.series, self.last_visit[self.measured])]

    @cached_property
    def latest(self) -> np.ndarray:
        return self.spread(self.visits.values[self.name][self._latest_row])

    @cached_property
    def since(self) -> np.ndarray:
        """Years from the latest measurement to the last visit."""
        return self.visits.years[self.last_visit] - self.spread(self.visits.years[self._latest_row])

    @cached_property
    def age(self) -> np.ndarray:
        own = np.fmax.reduceat(self.visits.age, np.r_[0, self.last_visit[:-1] + 1])
        return np.where(np.isnan(own), np.r_[own, np.nan][self.visits.fellow[self.last_visit]], own)

    @one_thread()
    def quantiles(self, years: Sequence[float], shares: list[float]) -> np.ndarray:
        """[shares, years after the last visit, eyes]"""
        ahead = np.array(years, dtype=float)[:, None] + self.since[self.measured]
        if not ahead.size:
            return self.spread(np.empty((len(shares), *ahead.shape)))
        found = self.filtered.quantiles(np.tile(self.origins, len(years)), ahead.ravel(), shares)
        return self.spread(found.reshape(len(shares), len(years), -1))

    def below(self, value: np.ndarray | float, years: np.ndarray | float) -> np.ndarray:
        """The chance that a measurement `years` after the last visit is under `value`."""
        ahead, limit = (part[..., self.measured] for part in np.broadcast_arrays(self.since + years, value))
        if ahead.size:
            origins = np.broadcast_to(self.origins, ahead.shape).ravel()
            ahead = self.filtered.below(origins, ahead.ravel(), limit.ravel()).reshape(ahead.shape)
        return self.spread(ahead)

    @cached_property
    def recent(self) -> Series:
        return self.series.recent(RECENT_YEARS, LEAST_FIELDS)

    @cached_property
    def fields(self) -> np.ndarray:
        return np.nan_to_num(self.spread(self.series.counts)).astype(int)

    @cached_property
    def rates(self) -> Rates:
        return Rates.of(Lines.of(self.series), Forecaster.of(self.model).parts["md"]["trend"])

    @cached_property
    def line(self) -> tuple[np.ndarray, np.ndarray]:
        """The least-squares slope of the recent fields, and whether it shows more loss than noise would.

        Unlike `rates`, this is linear in the fields, so a worse field can never make it look better.
        """
        slope, spread = (self.spread(part) for part in self.recent.line())
        slope = np.where(self.fields >= LINE_FIELDS, slope, np.nan)
        return slope, slope * np.sqrt(spread) <= -_LINE_Z * _LINE_NOISE

    @cached_property
    def settled(self) -> np.ndarray:
        """The latest MD, unless the last five fields say that it was a lucky one."""
        series = self.series
        five = series.values[np.maximum(series.last[:, None] - np.arange(5), series.first[:, None])]
        return np.minimum(self.latest, self.spread(np.median(five, axis=1)))

    @cached_property
    def lucky(self) -> np.ndarray:
        return self.latest - self.settled > _LUCKY

    @cached_property
    def loss(self) -> np.ndarray:
        """From the first of the recent fields to the latest."""
        return self.spread(self.recent.values[self.recent.last] - self.recent.values[self.recent.first])

    @cached_property
    def _tests(self) -> np.ndarray:
        """The rows of all fields, whether they count or not."""
        return np.flatnonzero(self.visits.unreliable | np.isfinite(self.visits.values[self.name]))

    @cached_property
    def unreliable(self) -> np.ndarray:
        """Whether the latest field has too many false positives."""
        last = self._tests[np.searchsorted(self._tests, self.last_visit[self.measured], side="right") - 1]
        return self.spread(self.visits.unreliable[last]) == 1

    @cached_property
    def below_first_unreliable(self) -> np.ndarray:
        """Whether the eye lies far below a first field that was left out, which may or may not have flattered it."""
        if not self.visits.unreliable.any():
            return np.zeros(len(self.last_visit), bool)
        tests = self._tests
        first = tests[np.searchsorted(self.visits.eye[tests], self.measured)]
        left_out = np.where(np.isnan(self.visits.values[self.name][first]), self.cohort.frame["md"].iloc[first], np.nan)
        return self.latest - self.spread(left_out) <= _LARGE_LOSS

    @cached_property
    def incomplete(self) -> np.ndarray:
        """Whether a visit, an MD or an IOP was left out, or a visit lies in the future."""
        left_out = [refused_eyes(self.cohort, name) for name in (LOST_VISIT, "md", "iop")]
        return np.any([*left_out, self.pressure["in_future"]], axis=0)

    @cached_property
    def doubted(self) -> np.ndarray:
        """Whether the latest field is much worse than the filter takes the eye to be."""
        level = self.filtered.state.mean.cpu().numpy()[self.origins] if self.measured.size else self.measured
        return self.spread(level) - self.latest > _DOUBTED

    @cached_property
    def pressure(self) -> pd.DataFrame:
        return pressures(self.cohort, np.nan_to_num(self.spread(self.recent.years[self.recent.first])))

    @cached_property
    def hopeful(self) -> Remarks:
        """Why usual care, which the forecast assumes, may not be what this eye has."""
        usual_care = "and the forecast assumes usual care: it may be too hopeful."
        high = self.pressure[["iop", "dense_mean"]].max(axis=1).gt(HIGH_IOP).to_numpy()
        return [
            (high, f"The latest IOP is above {HIGH_IOP} mmHg, {usual_care}"),
            (self.pressure["last_known_untreated"].to_numpy(), f"The eye is untreated, {usual_care}"),
        ]

    @cached_property
    def steep(self) -> np.ndarray:
        """The eye's own dB a year, where that is fast; with too few fields for a line, where the loss is large."""
        recent, loss = self.recent, self.loss
        span = self.spread(recent.years[recent.last] - recent.years[recent.first])
        slope = np.where(self.line[1], self.line[0], np.where(loss <= _LARGE_LOSS, loss / span.clip(1), np.nan))
        return np.where(slope <= FAST_LOSS, slope, np.nan)

    def remarks(self) -> Remarks:
        card = next(head.card for head in self.model.heads if head.card.outcome.name == self.name)
        label, values = variable(self.name).label, {self.name: self.latest, "age": self.age}
        remarks: Remarks = [
            (np.isnan(self.latest), f"There is no {label} to forecast from."),
            (refused_eyes(self.cohort, LOST_VISIT), LOST_VISIT_NOTE),
            (refused_eyes(self.cohort, self.name), f"An impossible or unreadable {label} was left out."),
            *((beyond(entry, values[entry.name]), outside_training(entry)) for entry in card.inputs),
        ]
        if self.name != "md":
            return [*remarks, (np.isfinite(self.latest), " ".join(card.notes))]
        fast = "This eye has lost {:.1f} dB a year. The forecast expects care to slow that; it may not."
        repeat = (
            "The latest field is much worse than those before, and is partly taken for noise. "
            "Repeat it: if it holds, this forecast is too hopeful."
        )
        unreliable = np.bincount(self.visits.eye, self.visits.unreliable) > 0
        about: Remarks = [
            (
                self.lucky,
                "The latest field is much better than those before. Check it: this forecast may be too hopeful.",
            ),
            (
                unreliable,
                f"Fields with over {MOST_FALSE_POSITIVES}% false positives look too good, and count only if there "
                "is no other, or if they show more loss even so.",
            ),
            (self.unreliable, "The latest field is one: repeat it."),
            (
                self.pressure["in_future"].to_numpy(),
                "A visit is dated in the future, and is taken as the latest. Check its year.",
            ),
        ]
        return [
            each(np.isfinite(self.steep), fast, -self.steep),
            (self.doubted, repeat),
            *about,
            *remarks,
            *self.hopeful,
        ]

    def require(self) -> None:
        """Refuse unless there is something to forecast, and a channel to do it."""
        Forecaster.of(self.model).channel(self.name)
        if not self.measured.size:
            label = variable(self.name).label
            raise InputError(f"A forecast needs {label} at one or more visits. Add the column, or correct the mapping.")

    @one_thread()
    def forecasts(self, years: Sequence[float], level: float) -> pd.DataFrame:
        check_years(years)
        count = len(self.last_visit)
        self.require()
        value, lower, upper = (
            self.quantiles(years, [0.5, (1 - level) / 2, (1 + level) / 2]).transpose(0, 2, 1).reshape(3, -1)
        )
        notes = join(self.remarks(), count).repeat(len(years))
        far = (self.since[:, None] + np.array(years) > HORIZON[1]).ravel()
        notes[far] = append(notes[far], f"This is {BEYOND}.")
        rows = self.cohort.eyes.iloc[np.arange(count).repeat(len(years))].reset_index(drop=True)
        return rows.assign(years=np.tile(years, count), **{self.name: value}, lower=lower, upper=upper, note=notes)
