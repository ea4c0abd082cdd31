"""A trained model as a value: its card, its arrays, and, on the machine that trained it, its held-out scores."""

from collections.abc import Sequence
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

    @classmethod
    def of_heads(cls, heads: Sequence[Self]) -> Self:
        """One model from one for each outcome. The later ones' arrays are named "1/...", "2/..."."""

        def joined(parts: Sequence[Arrays]) -> Arrays:
            return {f"{k}/{name}" if k else name: array for k, part in enumerate(parts) for name, array in part.items()}

        card = heads[0].card.model_copy(update={"further": tuple(head.card for head in heads[1:])})
        return cls(
            card, joined([head.weights for head in heads]), joined([head.scores or {} for head in heads]) or None
        )

    @property
    def heads(self) -> list[Self]:
        """A model for each outcome."""

        def own(arrays: Arrays, k: int) -> Arrays:
            return {
                name.rpartition("/")[2]: array
                for name, array in arrays.items()
                if name.rpartition("/")[0] == str(k or "")
            }

        cards = [self.card.model_copy(update={"further": ()}), *self.card.further]
        return [
            type(self)(card, own(self.weights, k), self.scores and own(self.scores, k)) for k, card in enumerate(cards)
        ]

    def with_card(self, **changes: Any) -> Self:
        return replace(self, card=self.card.model_copy(update=changes))
