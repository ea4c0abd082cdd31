"""Gradient descent on a batch of networks, step for step as `torch.optim` does it for one."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from arcuate.learn.networks import Networks


class Batch(NamedTuple):
    x: Tensor  # [G, features, rows]
    y: Tensor  # [B, outputs, rows]
    weight: Tensor  # [B, 1, rows]: each row's share of each network's loss; 0 for rows that it must not see
    rate: float


def loss(output: Tensor, y: Tensor, binary: bool) -> Tensor:
    """Cross-entropy of a logit, or half the squared error. Either way the gradient is prediction minus outcome."""
    return functional.softplus(output) - y * output if binary else (output - y).square() / 2


def _slope(batch: Batch, binary: bool, output: Tensor) -> Tensor:
    return (output.sigmoid_() if binary else output).sub_(batch.y).mul_(batch.weight)


def descend(
    start: Networks, batches: Iterable[Batch], decay: Tensor, binary: bool, optimiser: str = "adam"
) -> Iterator[Networks]:
    """With an L2 `decay` [B] on the weights. Yields the networks after each step; copy those worth keeping."""
    sizes = [tensor.numel() for tensor in start.tensors]

    def views(flat: Tensor) -> Networks:
        return start.like([part.view_as(tensor) for part, tensor in zip(flat.split(sizes), start.tensors, strict=True)])

    flat = torch.cat([tensor.flatten() for tensor in start.tensors])
    grad, mean, square, penalty, scale = (torch.zeros_like(flat) for _ in range(5))
    networks, grads = views(flat), views(grad)
    for weight in views(penalty).weights:
        weight += decay[:, None, None]
    for step, batch in enumerate(batches, 1):
        networks.gradients(batch.x, batch.weight, partial(_slope, batch, binary), grads)
        grad.addcmul_(penalty, flat)
        if optimiser == "sgd":
            flat.add_(mean.mul_(0.9).add_(grad), alpha=-batch.rate)
        elif optimiser == "rmsprop":
            square.mul_(0.99).addcmul_(grad, grad, value=0.01)
            flat.addcdiv_(grad, torch.sqrt(square, out=scale).add_(1e-8), value=-batch.rate)
        else:
            mean.lerp_(grad, 0.1)
            square.mul_(0.999).addcmul_(grad, grad, value=0.001)
            unbias = math.sqrt(1 - 0.999**step)
            torch.sqrt(square, out=scale).add_(1e-8 * unbias)
            flat.addcdiv_(mean, scale, value=-batch.rate * unbias / (1 - 0.9**step))
        yield networks
