"""Many small networks of one shape, held as one tensor.

Shapes: B networks fall into G groups, whose B / G members share one input. Rows come last, so inputs are
[G, features, rows] and outputs [B, outputs, rows].
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


class Activation(NamedTuple):
    usual: Callable[[Tensor], Tensor]
    fast: Callable[[Tensor], Tensor]  # may overwrite its argument, so it is not for autograd
    backward: Callable[..., Tensor]  # (gradient, what `fast` left in its argument, grad_input=where to write)


def _tanh(z: Tensor) -> Tensor:
    if not z.is_cpu:
        return z.tanh_()
    np.tanh(values := z.numpy(), out=values)  # torch's own takes ten times as long on AMD processors
    return z


_aten = torch.ops.aten
ACTIVATIONS = {
    "tanh": Activation(torch.tanh, _tanh, _aten.tanh_backward.grad_input),
    "relu": Activation(torch.relu, torch.relu_, partial(_aten.threshold_backward.grad_input, threshold=0)),
    "silu": Activation(functional.silu, functional.silu, _aten.silu_backward.grad_input),
    "sigmoid": Activation(torch.sigmoid, torch.sigmoid_, _aten.sigmoid_backward.grad_input),
}


class Use(NamedTuple):
    """One application of a layer."""

    layer: int
    input: Tensor
    output: Tensor  # before the activation


@dataclass(frozen=True, eq=False)
class Networks:
    """In a `generalised` network each layer sees the inputs and every earlier layer. A `jordan-elman` network meets an
    eye's visits in turn, and its first layer also sees its own last state and the last output."""

    weights: list[Tensor]  # each [B, outputs, inputs]
    biases: list[Tensor]  # each [B, outputs, 1]
    activation: str
    architecture: str = "plain"
    gains: list[Tensor] = field(default_factory=list)  # of batch normalisation; like the hidden layers' biases
    phases: Tensor | None = None  # [steps, features, 1]: what a recurrent network sees at each step
    softmax: bool = False  # the last layer has two units, and the output is the logit of the second

    @classmethod
    def initial(cls, seeds: Sequence[int], sizes: Sequence[int], activation: str, architecture: str = "plain") -> Self:
        """One network for each seed: uniform within 1 / sqrt(inputs), as `torch.nn.Linear` starts, on the CPU."""
        shapes = layer_shapes(sizes, architecture)
        generator, drawn = torch.Generator(), torch.empty(len(seeds), parameter_count(sizes, architecture))
        for row, seed in zip(drawn, seeds, strict=True):
            row.uniform_(-1, 1, generator=generator.manual_seed(int(seed)))
        blocks = drawn.split([outputs * (inputs + 1) for outputs, inputs in shapes], dim=1)
        layers = [block.view(-1, o, i + 1) / math.sqrt(i) for block, (o, i) in zip(blocks, shapes, strict=True)]
        weights, biases = ([layer[..., part].contiguous() for layer in layers] for part in (slice(-1), slice(-1, None)))
        return cls(weights, biases, activation, architecture)

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.weights, *self.biases, *self.gains]

    def like(self, tensors: Sequence[Tensor]) -> Self:
        depth, parts = len(self.weights), list(tensors)
        return replace(self, weights=parts[:depth], biases=parts[depth : 2 * depth], gains=parts[2 * depth :])

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return self.like([change(tensor) for tensor in self.tensors])

    def take(self, chosen: Tensor | slice) -> Self:
        return self.map(lambda tensor: tensor[chosen])

    def where(self, chosen: Tensor, other: Self) -> Self:
        """These networks where `chosen` [B] is true, and `other` elsewhere."""
        pairs = zip(self.tensors, other.tensors, strict=True)
        return self.like([torch.where(chosen[:, None, None], *pair) for pair in pairs])

    def __call__(self, x: Tensor, trace: list[Use] | None = None, rows: Tensor | None = None) -> Tensor:
        """[G, features, rows] -> [B, outputs, rows]. Batch normalisation weights the rows by `rows` [B, 1, rows]."""
        trace = [] if trace is None else trace
        if self.architecture != "plain":
            x = x.repeat_interleave(len(self.weights[0]) // len(x), dim=0)
        if self.phases is None:
            return self._pass(x, trace, rows)
        context = x.new_zeros(len(x), self.weights[0].shape[2] - x.shape[1], x.shape[2])
        for phase in self.phases:
            output = self._pass(torch.cat([x * phase, context], dim=1), trace, rows)
            context = torch.cat([trace[1 - len(self.weights)].input, trace[-1].output], dim=1)
        return output

    def _pass(self, x: Tensor, trace: list[Use], rows: Tensor | None) -> Tensor:
        activation = ACTIVATIONS[self.activation]
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            z = _dense(weight, x)
            if layer < len(self.gains):
                mean, scale = self._normalisation(layer, z, rows)
                z = (z - mean) * scale
            trace.append(Use(layer, x, z := z + bias if z.requires_grad else z.add_(bias)))
            if layer < len(self.weights) - 1:
                hidden = activation.usual(z) if z.requires_grad else activation.fast(z)
                x = torch.cat([x, hidden], dim=1) if self.architecture == "generalised" else hidden
        return z[:, 1:] - z[:, :1] if self.softmax else z

    def _normalisation(self, layer: int, z: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
        assert rows is not None, "fold the normalisation into the weights before predicting"
        share = rows / rows.sum(dim=2, keepdim=True).clamp(min=1e-12)
        mean = (z * share).sum(dim=2, keepdim=True)
        return mean, self.gains[layer] * (((z - mean).square() * share).sum(dim=2, keepdim=True) + 1e-5).rsqrt()

    def folded(self, x: Tensor, rows: Tensor) -> Self:
        """The same function of these rows, with the normalisation made part of the weights."""
        if not self.gains:
            return self
        trace: list[Use] = []
        self(x, trace, rows)
        weights, biases = list(self.weights), list(self.biases)
        for layer, seen, _ in trace[:-1]:
            mean, scale = self._normalisation(layer, _dense(weights[layer], seen), rows)
            weights[layer], biases[layer] = weights[layer] * scale, biases[layer] - mean * scale
        return replace(self, weights=weights, biases=biases, gains=[])


def _dense(weight: Tensor, x: Tensor) -> Tensor:
    return torch.bmm(weight.reshape(len(x), -1, weight.shape[2]), x).view(len(weight), -1, x.shape[2])


def layer_shapes(sizes: Sequence[int], architecture: str) -> list[tuple[int, int]]:
    """Each layer's (outputs, inputs), for `sizes` that run from the features to the outputs."""
    inputs = [sum(sizes[: k + 1]) if architecture == "generalised" else sizes[k] for k in range(len(sizes) - 1)]
    inputs[0] += sizes[1] + sizes[-1] if architecture == "jordan-elman" else 0
    return list(zip(sizes[1:], inputs, strict=True))


def parameter_count(sizes: Sequence[int], architecture: str) -> int:
    return sum(outputs * (inputs + 1) for outputs, inputs in layer_shapes(sizes, architecture))
