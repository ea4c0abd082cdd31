"""What a model sees of an image: scaled and standardised, and in training also moved and relit."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_MICRONS = 80.0, 50.0  # a map's usual centre and spread


def planes(pixels: np.ndarray, side: int, device: torch.device) -> Tensor:
    """Maps [n, H, W] or photographs [n, H, W, 3] -> [n, channels, side, side], in µm or from 0 to 1."""
    parts = []
    for start in range(0, len(pixels), 64):
        x = torch.from_numpy(pixels[start : start + 64].copy()).to(device).float()  # numpy is slow at half precision
        x = x[:, None] if x.ndim == 3 else x.permute(0, 3, 1, 2) / 255
        parts.append(functional.interpolate(x, side, mode="bilinear", antialias=True))
    return torch.cat(parts)


def standardised(x: Tensor) -> Tensor:
    """A map keeps its µm. A photograph loses its mean colour and its contrast, which belong to the camera."""
    if x.shape[1] == 1:
        return (x - _MICRONS[0]) / _MICRONS[1]
    x = x - x.mean(dim=(2, 3), keepdim=True)
    return x / (x.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + 0.005)


class Augmentation:
    """Random changes to batches [n, channels, side, side], from a generator of its own."""

    def __init__(self, generator: torch.Generator, device: torch.device) -> None:
        self._generator, self._device = generator, device

    def _between(self, low: float, high: float, *shape: int) -> Tensor:
        return (low + (high - low) * torch.rand(shape, generator=self._generator)).to(self._device)

    def of_maps(self, x: Tensor) -> Tensor:
        """The paper's. Each map stays, or is cropped to 3/4, or moves 3% along an axis, or turns by up to 20°."""
        n = len(x)
        kind, axis = self._between(0, 4, n).floor(), self._between(0, 2, n).long().clamp(max=1)
        shift = 0.06 * functional.one_hot(axis, 2) * (self._between(-1, 1, n).sign() * (kind == 2))[:, None]
        turn = self._between(-20, 20, n) * (kind == 3)
        return _moved(x, 1 - 0.25 * (kind == 1), turn, shift, torch.ones_like(turn))

    def of_photographs(self, x: Tensor) -> Tensor:
        """The paper's moves, all at once and by any amount; and mirroring."""
        n = len(x)
        zoom = self._between(math.log(0.75), math.log(1.12), n).exp()
        shift, way = self._between(-0.08, 0.08, n, 2), 1 - 2.0 * (self._between(0, 1, n) < 0.5)
        return _moved(x, zoom, self._between(-20, 20, n), shift, way)

    def relit(self, x: Tensor) -> Tensor:
        """As through another camera: gamma, white balance, uneven light, focus and noise."""
        n, side = len(x), x.shape[-1]
        x = x.clamp(min=1e-3) ** self._between(-0.4, 0.4, n, 1, 1, 1).exp()
        x = (x * self._between(-0.3, 0.3, n, 3, 1, 1).exp()).clamp(max=1)
        light = self._between(-0.15, 0.15, n, 1, 3, 3).exp()
        x = x * functional.interpolate(light, side, mode="bilinear", align_corners=True)
        x = torch.lerp(x, blurred(x, 3), self._between(-0.4, 1, n, 1, 1, 1))
        return x + self._between(-1, 1, n, 1, side, side) * self._between(0, 0.014, n, 1, 1, 1)


def blurred(x: Tensor, pixels: int) -> Tensor:
    return functional.interpolate(functional.avg_pool2d(x, pixels), x.shape[-1], mode="bilinear")


def _moved(x: Tensor, zoom: Tensor, degrees: Tensor, shift: Tensor, way: Tensor) -> Tensor:
    """`zoom` is the share of the width that stays in view, `shift` is in half widths, and `way` is −1 to mirror."""
    cos, sin = zoom * degrees.deg2rad().cos(), zoom * degrees.deg2rad().sin()
    affine = torch.stack([cos * way, -sin, shift[:, 0], sin * way, cos, shift[:, 1]], dim=1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, list(x.shape), align_corners=False)
    return functional.grid_sample(x, grid, padding_mode="reflection", align_corners=False)
