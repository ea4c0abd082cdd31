"""The gradient of a batch's loss, written into a second set of networks."""

from typing import NamedTuple

import torch
from torch import Tensor

from arcuate.learn.networks import ACTIVATIONS, Networks


class Batch(NamedTuple):
    x: Tensor  # [G, features, rows]
    y: Tensor  # [B, outputs, rows]
    weight: Tensor  # [B, 1, rows]: each row's share of each network's loss; 0 for rows that it must not see
    rate: float


def _slope(output: Tensor, batch: Batch, binary: bool) -> Tensor:
    """Overwrites the outputs with the loss's gradient at them."""
    return (output.sigmoid_() if binary else output).sub_(batch.y).mul_(batch.weight)


def by_autograd(networks: Networks, into: Networks, binary: bool, batch: Batch) -> None:
    leaves = networks.map(lambda tensor: tensor.detach().requires_grad_())
    output = leaves(batch.x, rows=batch.weight)
    found = torch.autograd.grad(output, leaves.tensors, _slope(output.detach().clone(), batch, binary))
    for target, gradient in zip(into.tensors, found, strict=True):
        target.copy_(gradient)


class Backpropagation:
    """The same for plain networks, by hand and into buffers made once.

    On layers this small, autograd's bookkeeping, fresh memory and even taking a view cost as much as the arithmetic,
    and each is a point at which threads queue for the interpreter.
    """

    def __init__(self, networks: Networks, into: Networks, binary: bool, x: Tensor) -> None:
        self.networks, self.into, self.binary = networks, into, binary
        groups, features, rows = x.shape
        self.outputs = [x.new_empty(*bias.shape[:2], rows) for bias in networks.biases]
        self.deltas = [*map(torch.empty_like, self.outputs[:-1]), self.outputs[-1]]
        self.transposed = [weight.mT for weight in networks.weights]
        self.pair = self.outputs[-1].split(1, dim=1)
        # The members of a group share their input, so their first layers are one product.
        first = networks.biases[0], networks.weights[0], self.outputs[0], self.deltas[0], into.weights[0]
        widths = 1, features, rows, rows, features
        self.first = [tensor.view(groups, -1, width) for tensor, width in zip(first, widths, strict=True)]

    def __call__(self, batch: Batch) -> None:
        networks, into, activation = self.networks, self.into, ACTIVATIONS[self.networks.activation]
        bias, weight, output, delta, gradient = self.first
        torch.baddbmm(bias, weight, batch.x, out=output)
        hidden = []
        for layer in range(1, len(self.outputs)):
            hidden.append(activation.fast(self.outputs[layer - 1]))
            torch.baddbmm(networks.biases[layer], networks.weights[layer], hidden[-1], out=self.outputs[layer])
        if networks.softmax:
            torch.neg(_slope(self.pair[1].sub_(self.pair[0]), batch, self.binary), out=self.pair[0])
        else:
            _slope(self.outputs[-1], batch, self.binary)
        for layer in reversed(range(len(self.outputs))):
            torch.sum(self.deltas[layer], dim=2, keepdim=True, out=into.biases[layer])
            if layer:
                torch.bmm(self.deltas[layer], hidden[layer - 1].mT, out=into.weights[layer])
                below = torch.bmm(self.transposed[layer], self.deltas[layer], out=self.deltas[layer - 1])
                activation.backward(below, self.outputs[layer - 1], grad_input=below)
        torch.bmm(delta, batch.x.mT, out=gradient)
