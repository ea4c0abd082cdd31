"""The classical rules of progression. Each calls an eye worsening, stable or improving."""

from dataclasses import dataclass

import numpy as np

from arcuate.fields.engine import Engine
from arcuate.fields.orders import ALPHA, FEWEST, p_values, unit

WORSENING = "worsening"


@dataclass(frozen=True)
class Rule:
    title: str
    fields: int  # that it needs
    definition: str


RULES = {
    "md_trend": Rule("MD slope", 3, "MD falls, with one-sided p < 0.05."),
    "md_event": Rule("MD event", 4, "The last two MDs are 3 dB below the mean of the first two."),
    "vfi_trend": Rule("VFI trend", 3, "VFI falls, with two-sided p ≤ 0.05."),
    "plr": Rule("Pointwise regression", 3, "Three points fall by 1 dB a year, with two-sided p ≤ 0.01."),
    "plr_nouri": Rule(
        "Pointwise, two-omitting",
        4,
        "Such points, confirmed without either last field, outnumber rising ones by three.",
    ),
    "poplr": Rule("PoPLR", FEWEST, "The points' slopes together beat 95% of the fields' other orders."),
    "agis": Rule("AGIS", 5, "The last three scores are 4 above the first."),
    "cigts": Rule("CIGTS", 5, "The last three scores are 3 above the mean of the first two."),
    "gpa": Rule("Event analysis, GPA-like", 4, "The same three points are worse on two (possible) or three fields."),
    "archetypes": Rule("Archetypes", FEWEST, "The most adverse trend among the weights beats 95% of other orders."),
}


@dataclass(frozen=True)
class Lines:
    """Least squares on time, each [eyes, series]."""

    slope: np.ndarray
    se: np.ndarray
    t: np.ndarray
    freedom: int

    @property
    def p(self) -> np.ndarray:
        """One-sided, for a fall."""
        from scipy.special import stdtr

        return stdtr(self.freedom, self.t)

    def critical(self, tail: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - tail))

    def direction(self, tail: float, least: float = 0) -> np.ndarray:
        """-1 or 1 where the slope is this significant and this steep, else 0."""
        return np.sign(self.slope) * ((np.abs(self.t) >= self.critical(tail)) & (np.abs(self.slope) >= least - 1e-9))


def lines(time: np.ndarray, values: np.ndarray) -> Lines:
    """From [eyes, fields] and [eyes, fields, series]."""
    times, centred = unit(time, 1)[:, None], values - values.mean(axis=1, keepdims=True)
    freedom, span = time.shape[1] - 2, (times @ time[..., None])[:, 0]
    rise = (times @ centred)[:, 0].round(12)
    scatter = np.sqrt(((centred - times.mT * rise[:, None]) ** 2).sum(axis=1) / freedom)
    span = np.where(span > 0, span, np.nan)
    return Lines(rise / span, scatter / span, rise / np.maximum(scatter, 1e-9), freedom)


def verdict(worse: np.ndarray, better: np.ndarray | bool = False) -> np.ndarray:
    return np.select([worse, np.broadcast_to(better, worse.shape)], [WORSENING, "improving"], "stable")


def trend(line: Lines, tail: float, drift: float = 0) -> np.ndarray:
    """A rise must outrun `drift`: a blind eye's deviation rises, as the normal for its age falls."""
    return verdict(line.direction(tail)[:, 0] < 0, line.direction(tail, drift)[:, 0] > 0)


def changing_points(line: Lines) -> np.ndarray:
    return line.direction(0.005, 1)


def two_omitting(time: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Nouri-Mahdavi's rule, on the points that pass without the last field and again without the one before."""
    one, other = (changing_points(lines(np.delete(time, k, 1), np.delete(values, k, 1))) for k in (-1, -2))
    balance = (one * (one == other)).sum(axis=1)
    return verdict(balance <= -3, balance >= 3)


def event(loss: np.ndarray, limit: float, confirmed: int) -> np.ndarray:
    """Whether the last `confirmed` of [eyes, fields] are all `limit` from the mean of the first two, with no field
    between that far the other way."""
    change = (loss[:, 2:] - loss[:, :2].mean(axis=1, keepdims=True)).round(9)
    worse, better = change >= limit, change <= -limit
    return verdict(
        worse[:, -confirmed:].all(axis=1) & ~better.any(axis=1), better[:, -confirmed:].all(axis=1) & ~worse.any(axis=1)
    )


def agis_event(scores: np.ndarray) -> np.ndarray:
    change = scores[:, -3:] - scores[:, :1]
    return verdict((change >= 4).all(axis=1), (change <= -3).all(axis=1))


def archetype_trends(time: np.ndarray, weights: np.ndarray, engine: Engine) -> tuple[np.ndarray, np.ndarray]:
    """Each eye's p, and its most adverse archetype: one that gains weight, or the first, the mildest, losing it."""
    adverse = (unit(weights.round(6), 1) * np.where(np.arange(weights.shape[2]), 1, -1)).astype(np.float32).mT
    placed = engine.put(adverse)
    p = p_values(lambda eyes, times: engine.largest(placed[eyes] @ times.mT, 1), time, engine)
    return p, (adverse @ unit(time, 1)[..., None])[..., 0].argmax(axis=1)


def significant(p: np.ndarray) -> np.ndarray:
    return verdict(p < ALPHA)
