"""A trained model as a value: its card, its arrays, and, on the machine that trained it, its held-out scores."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from arcuate.card import Card

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    weights: Arrays
    # `outcome`, `score` and `patient` (a serial number) for each training eye, scored by models that did not see it.
    scores: Arrays | None = None

    def with_card(self, **changes: Any) -> Self:
        return replace(self, card=self.card.model_copy(update=changes))
