"""What discharging by a model would mean for a screening programme."""

import numpy as np
import pandas as pd

from arcuate.card import LEVEL
from arcuate.errors import InputError
from arcuate.model import Arrays

_DRAWS = 20_000


def programme(
    scores: Arrays,
    low: float,
    *,
    population: int,
    prevalence: float,
    interval_years: float,
    cost: float,
    years: float = 10,
    always_referred: float = 0,
) -> pd.DataFrame:
    """`prevalence` is the share of people who have the outcome within `years`; `cost` is of one examination.

    A person is discharged when every eye is negative. Intervals hold both what the held-out patients leave unknown
    (Jeffreys' posterior) and the chance of who turns up.
    """
    valid = 1 <= population <= 1e10 and 0 < prevalence < 1 and 0 < interval_years <= years and cost >= 0
    if not (valid and 0 <= always_referred <= 1):
        raise InputError(
            "Give a population of 1 or more, shares between 0 and 1, a cost of 0 or more, and a visit interval no "
            "longer than the years of discharge."
        )
    people = (
        pd.DataFrame({"case": scores["outcome"] == 1, "kept": scores["score"] >= low}).groupby(scores["patient"]).any()
    )
    rng = np.random.default_rng(0)
    cases = rng.binomial(int(population), prevalence, _DRAWS)
    discharged, expected = [], []
    for case, count, share in ((True, cases, prevalence), (False, int(population) - cases, 1 - prevalence)):
        kept = people["kept"][people["case"] == case]
        chance = rng.beta((~kept).sum() + 0.5, kept.sum() + 0.5, _DRAWS) * (low > 0) * (1 - always_referred)
        discharged.append(rng.binomial(count, chance))
        expected.append(population * share * chance.mean())
    visits, everyone = int(years / interval_years + 1e-9), discharged[0] + discharged[1]
    figures = {
        "people discharged": (sum(expected), everyone),
        "examinations saved": (sum(expected) * visits, everyone * visits),
        "cost saved": (sum(expected) * visits * cost, everyone * visits * cost),
        "cases among those discharged": (expected[0], discharged[0]),
        "cases in all": (population * prevalence, cases),
    }
    ends = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
    rows = [(name, value, *np.quantile(draws, ends)) for name, (value, draws) in figures.items()]
    return pd.DataFrame(rows, columns=["figure", "value", "lower", "upper"])
