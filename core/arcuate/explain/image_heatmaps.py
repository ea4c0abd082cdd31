"""Where in an image a model's answer comes from."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arcuate.device import in_parallel, one_thread
from arcuate.images.descent import mixed_precision
from arcuate.images.scorer import Scorer, sides
from arcuate.progress import Progress, silent

_PATCHES = {1: 7, 3: 4}  # across a map and across a photograph; each overlaps the next by half
_PARTS = 8  # of the hidden copies, which the cores share


@one_thread()
def grad_cam(scorer: Scorer, pixels: np.ndarray) -> np.ndarray | None:
    """From 0 to 1: what raises a network's output (Selvaraju et al. 2017). The other models have no layers for it."""
    if (network := scorer.network) is None:
        return None
    maps = []
    for x in sides(scorer.planes(pixels[None])):
        with torch.no_grad():
            features = network.features(x)
        (gradient,) = torch.autograd.grad(network.head(features.requires_grad_()).sum(), features)
        maps.append((gradient.mean(dim=(2, 3), keepdim=True) * features.detach()).sum(dim=1, keepdim=True))
    heat = _enlarged(sum((one.flip(3) for one in maps[1:]), maps[0]).relu(), len(pixels))
    return heat / max(heat.max(), 1e-12)


@one_thread()
def occlusion(scorer: Scorer, pixels: np.ndarray) -> np.ndarray:
    """How far the logit, or the prediction, falls when a patch there is hidden (Zeiler and Fergus 2014).

    A map's patch is replaced by the typical map, scaled to this eye: a blank would look like loss. A photograph's is
    replaced by its own mean colour.
    """
    x = scorer.planes(pixels[None])
    side, steps = x.shape[-1], 2 * _PATCHES[x.shape[1]]
    edges = torch.arange(side, device=x.device) * steps // side - torch.arange(steps - 1, device=x.device)[:, None]
    bands = ((edges == 0) | (edges == 1)).float()
    masks = (bands[:, None, :, None] * bands[None, :, None, :]).reshape(-1, 1, side, side)
    if x.shape[1] == 1:
        typical = scorer.model.weights["typical"]
        tissue = (pixels > 0) & (typical > 0)
        cover = scorer.planes(np.where(tissue, typical * np.median(pixels[tissue] / typical[tissue]), pixels)[None])
    else:
        cover = (x * masks).sum(dim=(2, 3), keepdim=True) / masks.sum(dim=(2, 3), keepdim=True)
    hidden = torch.cat([x, torch.lerp(x, cover, masks)])

    def by_network(some: Tensor, _: Progress) -> np.ndarray:
        with mixed_precision(x.device):
            return scorer.output(some)

    output = (
        np.hstack(in_parallel(by_network, hidden.chunk(_PARTS), silent)) if scorer.network else scorer.output(hidden)
    )
    fall = x.new_tensor(output[0] - output[1:]).view(-1, 1, 1, 1)
    cells = functional.adaptive_avg_pool2d((fall * masks).sum(dim=0) / masks.sum(dim=0), steps)
    return _enlarged(cells[None], len(pixels))


def _enlarged(heat: Tensor, side: int) -> np.ndarray:
    return functional.interpolate(heat, side, mode="bilinear")[0, 0].cpu().numpy()
