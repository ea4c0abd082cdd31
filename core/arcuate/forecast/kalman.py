"""A state-space model of MD: a mixture of Kalman filters, one for each kind of course that an eye may take.

The state is the true MD and its rate of change. The rate drifts back toward a mean that depends on damage and age.
Noise grows with damage, a wild field is discounted, and a first field is expected to be a little low. Each eye's
fields decide how much each filter counts. Shapes: [n, K] for n eyes and K filters.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from arcuate.cohort.variables import variable
from arcuate.forecast.series import Series
from arcuate.model import Arrays

KNOTS = (-30.0, -22.0, -14.0, -8.0, -4.0, -1.0)  # dB; what depends on damage is linear between these
TYPICAL_AGE = 65.0
TYPICAL_MD = -5.0
FLOOR = -35.0  # dB: a field with nothing seen
_LOGISTIC_SCALE = math.sqrt(3) / math.pi  # of a logistic distribution whose SD is 1


class State(NamedTuple):
    level: Tensor
    rate: Tensor  # its distance from the mean rate
    level_variance: Tensor
    covariance: Tensor
    rate_variance: Tensor
    log_weight: Tensor
    age: Tensor  # [n, 1], in decades from TYPICAL_AGE

    def take(self, rows: Tensor | slice) -> "State":
        return State(*(part[rows] for part in self))


class Prediction(NamedTuple):
    """A future field's MD, as a mixture of logistic distributions."""

    centre: Tensor
    scale: Tensor
    log_weight: Tensor

    def log_density(self, md: Tensor) -> Tensor:
        """[n] -> [n, K], each part weighted."""
        z = (md[:, None] - self.centre) / self.scale
        return self.log_weight - z - 2 * functional.softplus(-z) - self.scale.log()

    def quantile(self, share: float) -> Tensor:
        each = self.centre + self.scale * math.log(share / (1 - share))
        low, high, weight = each.amin(dim=1), each.amax(dim=1), self.log_weight.exp()
        for _ in range(30):
            middle = (low + high) / 2
            under = (weight * ((middle[:, None] - self.centre) / self.scale).sigmoid()).sum(dim=1) < share
            low, high = torch.where(under, middle, low), torch.where(under, high, middle)
        return (low + high) / 2


class Forecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def start(*values: float | list[float]) -> nn.Parameter:
            return nn.Parameter(torch.tensor(values, dtype=torch.float64))

        # For each filter. They start as a quiet, a noisy, a worsening and a fast course.
        self.mean_rate = start(0.0, 0.0, -0.4, -1.2)
        self.log_noise = start(-0.5, 0.5, -0.2, 0.2)
        self.log_wander = start(-2.0, -1.0, -1.0, 0.0)
        self.log_rate_sd = start(-2.5, -1.5, -1.0, 0.0)
        self.log_reversion = start(-2.0, -2.0, -2.0, -2.0)
        self.prior = start(*([[1.0, 0.5, 0.0, -1.0]] * len(KNOTS)))
        self.prior_by_age = start(0.0, 0.0, 0.0, 0.0)
        self.learning = start(0.2, 0.2, 0.2, 0.2)
        # At each knot: log factors on noise, on change, and on the mean rate; then the first field's regression.
        self.by_damage = start(*([[0.0, 0.0, 0.0, 0.0]] * len(KNOTS)))
        self.rate_by_age = start(0.0)
        self.log_first_noise = start(0.2)
        self.log_tolerance = start(2.0)

    def arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        forecaster = cls()
        forecaster.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return forecaster.requires_grad_(False)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self.prior.device)

    def _at(self, table: Tensor, level: Tensor) -> Tensor:
        """Interpolate [knots, m] at [n, 1] levels -> [n, m]."""
        knots = level.new_tensor(KNOTS)
        return table[0] + ((level - knots[:-1]) / knots.diff()).clamp(0, 1) @ table.diff(dim=0)

    def _damage(self, state: State) -> Tensor:
        return self._at(self.by_damage, (state.log_weight.exp() * state.level).sum(dim=1, keepdim=True))

    def _noise(self, damage: Tensor) -> Tensor:
        return (2 * (self.log_noise + damage[:, :1])).exp()

    def begin(self, md: Tensor, age: Tensor) -> State:
        """The state after one field. md and age are [n, 1]."""
        damage = self._at(self.by_damage, md)
        variance = self._noise(damage) * (2 * self.log_first_noise).exp()
        rate_variance = (2 * (self.log_rate_sd + damage[:, 1:2])).exp()
        weight = (self._at(self.prior, md) + self.prior_by_age * age).log_softmax(dim=1)
        zero = torch.zeros_like(variance)
        return State(md + self.learning + damage[:, 3:], zero, variance, zero, rate_variance, weight, age)

    def advance(self, state: State, years: Tensor) -> State:
        """The exact solution of an integrated Ornstein-Uhlenbeck process over [n, 1] years, so spacing is free."""
        damage = self._damage(state)
        reversion = self.log_reversion.exp() + 0.01
        kept = (-reversion * years).exp()
        reach = (1 - kept) / reversion
        change = (2 * damage[:, 1:2]).exp()
        spread = (2 * self.log_rate_sd).exp() * change
        drift = self.mean_rate * damage[:, 2:3].exp() + self.rate_by_age * state.age
        added = spread * (2 * reversion * years - 3 + 4 * kept - kept**2) / reversion**2
        added = added + (2 * self.log_wander).exp() * change * years
        return state._replace(
            level=state.level + drift * years + reach * state.rate,
            rate=kept * state.rate,
            level_variance=state.level_variance + 2 * reach * state.covariance + reach**2 * state.rate_variance + added,
            covariance=kept * (state.covariance + reach * state.rate_variance) + spread * reversion * reach**2,
            rate_variance=kept**2 * state.rate_variance + spread * (1 - kept**2),
        )

    def observe(self, state: State) -> Prediction:
        variance = state.level_variance + self._noise(self._damage(state))
        return Prediction(state.level, variance.sqrt() * _LOGISTIC_SCALE, state.log_weight)

    def update(self, state: State, md: Tensor) -> State:
        expected = self.observe(state)
        total = (expected.scale / _LOGISTIC_SCALE) ** 2
        surprise = md - state.level
        total = total + (total - state.level_variance) * surprise**2 / total / self.log_tolerance.exp()
        gain, rate_gain = state.level_variance / total, state.covariance / total
        return state._replace(
            level=state.level + gain * surprise,
            rate=state.rate + rate_gain * surprise,
            level_variance=(1 - gain) * state.level_variance,
            covariance=(1 - gain) * state.covariance,
            rate_variance=state.rate_variance - rate_gain * state.covariance,
            log_weight=expected.log_density(md[:, 0]).log_softmax(dim=1),
        )

    def filter(self, series: Series) -> State:
        """The state after each field, knowing only that field and the eye's earlier ones."""
        md, years = self.tensor(series.md)[:, None], self.tensor(series.years)[:, None]
        age = self.tensor((np.nan_to_num(series.age, nan=TYPICAL_AGE).clip(20, 90) - TYPICAL_AGE) / 10)[:, None]
        states: list[State] = []
        for rows in map(self.tensor, series.steps):
            if states:
                prior = self.advance(states[-1].take(slice(len(rows))), years[rows] - years[rows - 1])
                states.append(self.update(prior, md[rows])._replace(age=age[rows]))
            else:
                states.append(self.begin(md[rows], age[rows]))
        order = self.tensor(np.argsort(np.concatenate(series.steps)))
        return State(*(torch.cat(parts)[order] for parts in zip(*states, strict=True)))

    def predict(self, series: Series, origins: np.ndarray, years: np.ndarray) -> Prediction:
        """The field `years` after each of the entries `origins`."""
        return self.observe(self.advance(self.filter(series).take(self.tensor(origins)), self.tensor(years)[:, None]))

    def quantiles(self, series: Series, origins: np.ndarray, years: np.ndarray, shares: Sequence[float]) -> np.ndarray:
        """[shares, origins]: those fields' MD, kept on the scale."""
        predicted = self.predict(series, origins, years)
        values = torch.stack([predicted.quantile(share) for share in shares]).cpu().numpy()
        lower = np.array(shares) < 0.5  # however doubted, a poor latest field is never ruled out
        values[lower] = np.minimum(values[lower], series.md[origins])
        return values.clip(np.minimum(FLOOR, series.md[origins]), variable("md").high)
