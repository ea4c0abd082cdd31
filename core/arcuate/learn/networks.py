"""Many small networks of one shape, held and trained as one tensor.

Shapes: B networks fall into G groups, whose B / G members share one input. Rows come last, so inputs are
[G, features, rows] and outputs [B, outputs, rows]. Gradients are written out: on layers this small, autograd's
bookkeeping costs more than the arithmetic.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional


class Activation(NamedTuple):
    forward: Callable[[Tensor], Tensor]  # may overwrite its argument, when `backward` needs only the result
    backward: Callable[[Tensor, Tensor], Tensor]  # (gradient, what `forward` left in its argument)


ACTIVATIONS = {
    "relu": Activation(torch.relu_, lambda grad, out: torch.ops.aten.threshold_backward(grad, out, 0)),
    "silu": Activation(functional.silu, torch.ops.aten.silu_backward),
}


@dataclass(frozen=True, eq=False)
class Networks:
    weights: list[Tensor]  # each [B, outputs, inputs]
    biases: list[Tensor]  # each [B, outputs, 1]
    activation: str

    @classmethod
    def initial(cls, count: int, sizes: Sequence[int], activation: str, generator: torch.Generator) -> Self:
        """Uniform within 1 / sqrt(inputs), as `torch.nn.Linear` starts. Drawn on the CPU, whatever the device."""

        def draw(outputs: int, columns: int, inputs: int) -> Tensor:
            return (torch.rand(count, outputs, columns, generator=generator) * 2 - 1) / math.sqrt(inputs)

        layers = list(pairwise(sizes))
        return cls([draw(o, i, i) for i, o in layers], [draw(o, 1, i) for i, o in layers], activation)

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.weights, *self.biases]

    def like(self, tensors: Sequence[Tensor]) -> Self:
        depth = len(self.weights)
        return type(self)(list(tensors[:depth]), list(tensors[depth:]), self.activation)

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return self.like([change(tensor) for tensor in self.tensors])

    def __call__(self, x: Tensor, trace: list[Tensor] | None = None) -> Tensor:
        """[G, features, rows] -> [B, outputs, rows]. `trace` collects what `gradients` needs."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                before, x = x, ACTIVATIONS[self.activation].forward(x)
                if trace is not None:
                    trace += [before, x]
            shared = torch.bmm(weight.reshape(len(x), -1, weight.shape[2]), x)
            x = shared.view(len(weight), -1, x.shape[2]).add_(bias)
        return x

    def gradients(self, x: Tensor, trace: list[Tensor], delta: Tensor, into: Self) -> None:
        """Backpropagate `delta`, the loss's gradient at the outputs."""
        for layer in reversed(range(len(self.weights))):
            seen = trace.pop() if layer else x
            target = into.weights[layer].view(len(seen), -1, seen.shape[1])
            torch.bmm(delta.view(len(seen), -1, seen.shape[2]), seen.mT, out=target)
            torch.sum(delta, dim=2, keepdim=True, out=into.biases[layer])
            if layer:
                delta = ACTIVATIONS[self.activation].backward(torch.bmm(self.weights[layer].mT, delta), trace.pop())


class Batch(NamedTuple):
    x: Tensor  # [G, features, rows]
    y: Tensor  # [B, outputs, rows]
    weight: Tensor  # [B, 1, rows]: each row's share of each network's loss; 0 for rows that it must not see
    rate: float


def loss(output: Tensor, y: Tensor, binary: bool) -> Tensor:
    """Cross-entropy of a logit, or half the squared error. Either way the gradient is prediction minus outcome."""
    return functional.softplus(output) - y * output if binary else (output - y).square() / 2


def train(start: Networks, batches: Iterable[Batch], decay: Tensor, binary: bool) -> Iterator[Networks]:
    """Adam, with an L2 `decay` [B] on the weights. Yields the networks after each step; copy those worth keeping."""
    sizes = [tensor.numel() for tensor in start.tensors]

    def views(flat: Tensor) -> Networks:
        return start.like([part.view_as(tensor) for part, tensor in zip(flat.split(sizes), start.tensors, strict=True)])

    flat = torch.cat([tensor.flatten() for tensor in start.tensors])
    grad, mean, square, penalty, scale = (torch.zeros_like(flat) for _ in range(5))
    networks, grads = views(flat), views(grad)
    for weight in views(penalty).weights:
        weight += decay[:, None, None]
    for step, batch in enumerate(batches, 1):
        trace: list[Tensor] = []
        output = networks(batch.x, trace)
        delta = (output.sigmoid_() if binary else output).sub_(batch.y).mul_(batch.weight)
        networks.gradients(batch.x, trace, delta, grads)
        grad.addcmul_(penalty, flat)
        mean.lerp_(grad, 0.1)
        square.mul_(0.999).addcmul_(grad, grad, value=0.001)
        unbias = math.sqrt(1 - 0.999**step)
        torch.sqrt(square, out=scale).add_(1e-8 * unbias)
        flat.addcdiv_(mean, scale, value=-batch.rate * unbias / (1 - 0.9**step))
        yield networks
