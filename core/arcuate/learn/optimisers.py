"""Gradient descent on a batch of networks, step for step as `torch.optim` does it for one."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn import functional

from arcuate.learn.gradients import Backpropagation, Batch, by_autograd
from arcuate.learn.networks import Networks


def loss(output: Tensor, y: Tensor, binary: bool) -> Tensor:
    """Cross-entropy of a logit, or half the squared error. Either way the gradient is prediction minus outcome."""
    return functional.softplus(output) - y * output if binary else (output - y).square() / 2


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
    steps, plain = flat.new_zeros((), dtype=torch.float32), start.architecture == "plain" and not start.gains
    by_shape: dict[torch.Size, Backpropagation] = {}
    for batch in batches:
        if not plain:
            by_autograd(networks, grads, binary, batch)
        elif (shape := batch.x.shape) in by_shape:
            by_shape[shape](batch)
        else:
            by_shape.setdefault(shape, Backpropagation(networks, grads, binary, batch.x))(batch)
        grad.addcmul_(penalty, flat)
        if optimiser == "sgd":
            flat.add_(mean.mul_(0.9).add_(grad), alpha=-batch.rate)
        elif optimiser == "rmsprop":
            square.mul_(0.99).addcmul_(grad, grad, value=0.01)
            flat.addcdiv_(grad, torch.sqrt(square, out=scale).add_(1e-8), value=-batch.rate)
        else:
            # The kernel behind torch.optim.Adam(fused=True), whose wrapper takes seconds to import.
            torch._fused_adam_(
                [flat], [grad], [mean], [square], [], [steps.add_(1)],
                lr=batch.rate, beta1=0.9, beta2=0.999, weight_decay=0, eps=1e-8, amsgrad=False, maximize=False,
            )  # fmt: skip
        yield networks
