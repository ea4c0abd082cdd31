"""The clinician's answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from arcuate.api.arguments import CohortLike, ModelLike, as_cohort, as_model, check_level, marked
from arcuate.card import LEVEL
from arcuate.store import library


def forecast(
    cohort: CohortLike,
    years: Sequence[float] = (1, 2, 5),
    *,
    level: float = LEVEL,
    model: ModelLike = library.FORECAST_MODEL,
) -> pd.DataFrame:
    """For each eye and each of `years` after its last visit, `md, lower, upper`, if care continues as usual."""
    model, cohort = as_model(model, forecasts=True), as_cohort(cohort)
    from arcuate.decide import answers

    check_level(level)
    return marked(
        answers.forecasts(model, cohort, np.atleast_1d(years).tolist(), level),
        model.card.cohort.simulated,
        cohort.simulated,
    )
