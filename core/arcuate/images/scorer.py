"""A stored image model, ready to answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from arcuate.device import best_device, one_thread
from arcuate.images import kernels, networks, views
from arcuate.learn.ensemble import LEVELS
from arcuate.model import Arrays, Model
from arcuate.progress import Progress, silent

_CHUNK = 64


def input_side(name: str) -> int:
    return networks.NETWORKS[name].side if name in networks.NETWORKS else kernels.SIDE


def network_arrays(network: networks.Network) -> Arrays:
    """Convolutions in half precision, which is as much as training used."""
    kept = {key: value for key, value in network.state_dict().items() if value.ndim}
    return {f"network.{key}": (one.half() if one.ndim == 4 else one).cpu().numpy() for key, one in kept.items()}


def sides(x: Tensor) -> list[Tensor]:
    """What a network is shown. A photograph is shown both ways round, so which eye it is does not matter."""
    x = views.standardised(x).contiguous(memory_format=torch.channels_last)
    return [x, x.flip(3)] if x.shape[1] == 3 else [x]


@torch.no_grad()
def network_output(network: networks.Network, x: Tensor) -> np.ndarray:
    parts = [torch.stack([network(one).float() for one in sides(chunk)]).mean(dim=0) for chunk in x.split(_CHUNK)]
    return torch.cat(parts).double().cpu().numpy()


def half_width(weights: Arrays, prediction: np.ndarray, level: float) -> np.ndarray:
    floor, slope, centre = weights["spread"]
    return weights["quantiles"][np.searchsorted(LEVELS, level - 1e-9)] * (floor + slope * np.abs(prediction - centre))


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Model

    @cached_property
    def network(self) -> networks.Network | None:
        facts = self.model.card.images
        assert facts
        if facts.holds_images:
            return None
        own = {key: array for key, array in self.model.weights.items() if key.startswith("network.")}
        weights = {key.removeprefix("network."): torch.from_numpy(array) for key, array in own.items()}
        return networks.build(facts.model, 1 if facts.modality == "map" else 3, weights, best_device()).eval()

    def planes(self, pixels: np.ndarray) -> Tensor:
        return views.planes(pixels, self.network.side if self.network else kernels.SIDE, best_device())

    def output(self, x: Tensor) -> np.ndarray:
        """The calibrated logit, or the prediction in the outcome's unit."""
        weights = self.model.weights
        if self.network:
            raw = network_output(self.network, x)
        else:
            kept = torch.from_numpy(weights["images"]).to(x.device)
            raw = kernels.kernel_output(weights, kernels.distances(kernels.vectors(x), kept))
        return raw * weights["affine"][0] + weights["affine"][1]

    @one_thread()
    def answers(self, images: list[np.ndarray], progress: Progress = silent) -> np.ndarray:
        """Each image's probability, or its prediction."""
        output = np.empty(len(images))
        for start in range(0, len(images), 4 * _CHUNK):
            progress(start / len(images))
            rows = slice(start, start + 4 * _CHUNK)
            output[rows] = self.output(self.planes(np.stack(images[rows])))
        return torch.from_numpy(output).sigmoid().numpy() if self.model.card.kind == "yes-no" else output

    def trial(self) -> np.ndarray:
        """Numbers that every array of the model goes into. They are finite if it is sound."""
        typical = self.model.weights["typical"]
        answer = self.answers([typical])
        if typical.ndim == 3:
            answer = answer + self.model.weights["spans"].reshape(2, 5).sum()
        return answer if self.model.card.kind == "yes-no" else half_width(self.model.weights, answer, 0.99)
