"""A network trained in a batch equals the same one trained alone, by torch's own layers and optimisers or by scipy."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from scipy.optimize import least_squares
from torch import nn

from arcuate import api
from arcuate.learn.gradients import Batch
from arcuate.learn.levenberg import levenberg_marquardt
from arcuate.learn.networks import Networks
from arcuate.learn.optimisers import descend
from arcuate.learn.problem import prepare
from arcuate.learn.validation import fit_splits, repeat_splits
from arcuate.request import Request

ACTIVATIONS = {"tanh": torch.tanh, "relu": torch.relu, "silu": nn.functional.silu, "sigmoid": torch.sigmoid}
OPTIMISERS = {
    "adam": torch.optim.Adam,
    "rmsprop": torch.optim.RMSprop,
    "sgd": lambda *a, **k: torch.optim.SGD(*a, momentum=0.9, **k),
}


class Alone(nn.Module):
    """Network k of a batch, written the ordinary way."""

    def __init__(self, batch, k):
        super().__init__()
        self.batch, self.layers = batch, nn.ModuleList()
        for weight, bias in zip(batch.weights, batch.biases, strict=True):
            self.layers.append(nn.Linear(weight.shape[2], weight.shape[1], dtype=weight.dtype))
            self.layers[-1].load_state_dict({"weight": weight[k], "bias": bias[k, :, 0]})
        self.norms = nn.ModuleList(nn.BatchNorm1d(len(gain[0]), dtype=gain.dtype) for gain in batch.gains)
        for norm, layer in zip(self.norms, self.layers, strict=False):
            norm.bias, layer.bias = layer.bias, None

    def once(self, x):
        hidden = []
        for number, layer in enumerate(self.layers[:-1]):
            hidden.append(ACTIVATIONS[self.batch.activation](self.norms[number](layer(x)) if self.norms else layer(x)))
            x = torch.cat([x, hidden[-1]], dim=1) if self.batch.architecture == "generalised" else hidden[-1]
        return hidden[0], self.layers[-1](x)

    def forward(self, x):
        if self.batch.phases is None:
            return self.once(x)[1]
        context = [x.new_zeros(len(x), self.layers[end].out_features) for end in (0, -1)]
        for phase in self.batch.phases:
            context = self.once(torch.cat([x * phase.T, *context], dim=1))
        return context[1]

    def fit(self, x, objective, optimiser, rate, decay, steps):
        weights = [layer.weight for layer in self.layers]
        others = [p for p in self.parameters() if all(p is not weight for weight in weights)]
        stepper = OPTIMISERS[optimiser]([{"params": weights, "weight_decay": decay}, {"params": others}], lr=rate)
        for _ in range(steps):
            stepper.zero_grad()
            objective(self(x)).backward()
            stepper.step()
        return self


def begin(count, sizes, activation, architecture="plain"):
    start = Networks.initial(range(count), sizes, activation, architecture).map(torch.Tensor.double)
    phases = torch.tensor([[1.0, 0, 1, 1], [0, 1, 1, 1]])[..., None]
    return replace(start, phases=phases) if architecture == "jordan-elman" else start


@pytest.mark.parametrize(
    ("activation", "architecture", "optimiser", "binary", "normalised"),
    [
        ("relu", "plain", "adam", True, False),
        ("silu", "plain", "adam", False, False),
        ("tanh", "plain", "rmsprop", False, False),
        ("sigmoid", "plain", "sgd", True, False),
        ("tanh", "generalised", "adam", False, False),
        ("tanh", "jordan-elman", "sgd", True, False),
        ("relu", "plain", "adam", True, True),
    ],
)
def test_gradient_descent(activation, architecture, optimiser, binary, normalised):
    generator = torch.Generator().manual_seed(0)
    start = begin(4, (4, 7, 5, 1), activation, architecture)
    start = replace(start, gains=[torch.ones_like(bias) for bias in start.biases[:-1]] * normalised)
    x = torch.randn(2, 4, 30, generator=generator).double()
    y = (torch.rand(4, 1, 30, generator=generator) > 0.5).double()
    rows = torch.rand(4, 1, 30, generator=generator) > 0.3
    batch, decay = Batch(x, y, rows / rows.sum(2, keepdim=True).double(), 0.01), torch.linspace(0, 0.05, 4).double()
    *_, trained = descend(start, [batch] * 40, decay, binary, optimiser)
    ours = trained.folded(x, batch.weight)(x)
    for k in range(4):
        own, target = x[k // 2].T[rows[k, 0]], y[k].T[rows[k, 0]]

        def objective(output, target=target):
            return nn.BCEWithLogitsLoss()(output, target) if binary else nn.MSELoss()(output, target) / 2

        alone = Alone(start, k).fit(own, objective, optimiser, 0.01, float(decay[k]), 40)
        torch.testing.assert_close(ours[k].T[rows[k, 0]], alone(own).detach())


@pytest.mark.parametrize("task", ["progression", "next-visit"])
def test_the_progression_papers_protocol_from_scaling_to_score(task):
    problem = prepare(api.example("progression"), Request(task=task, recipe="paper"))
    splits = [split for repeat in range(4) for split in repeat_splits(problem, repeat)]
    for fit in islice(fit_splits(problem, splits), 0, None, 7):
        train = fit.split.train
        x = torch.tensor((problem.x - problem.x[train].mean(0)) / problem.x[train].std(0)).float().clamp(-8, 8)
        x = x[:, np.argsort([bool(entry.levels) for entry in problem.inputs], kind="stable")]  # categories come last
        y = torch.tensor(problem.y[train]).float()
        centre, scale = y.mean(), y.std(correction=0)

        def objective(output, y=y, centre=centre, scale=scale):
            return (
                nn.CrossEntropyLoss()(output, y.long())
                if problem.binary
                else nn.MSELoss()(output[:, 0], (y - centre) / scale)
            )

        start = Networks.initial([fit.split.seed], (12, 33, 11, 2) if problem.binary else (16, 42, 14, 1), "tanh")
        output = Alone(start, 0).fit(x[train], objective, "adam", 0.001, 1e-5, 100)(x).detach()
        np.testing.assert_allclose(
            fit.output[0], output.softmax(1)[:, 1] if problem.binary else output[:, 0] * scale + centre, atol=1e-3
        )


@pytest.mark.parametrize(
    ("architecture", "outputs", "rows"),
    [("plain", 1, 80), ("plain", 3, 60), ("generalised", 1, 80), ("jordan-elman", 1, 80), ("plain", 1, 12)],
)
def test_levenberg_marquardt_reaches_scipys_loss_from_the_same_start(architecture, outputs, rows):
    generator = torch.Generator().manual_seed(1)
    x = torch.randn(1, 4, rows, generator=generator).double()
    teacher = begin(4, (4, 3, outputs), "tanh", architecture).take(slice(3, 4)).map(lambda tensor: 2 * tensor)
    y = teacher(x) + 0.05 * torch.randn(1, outputs, rows, generator=generator)
    start = teacher.map(lambda tensor: tensor + 0.2 * torch.randn(tensor.shape, generator=generator))
    batch = Batch(x, y, torch.full((1, 1, rows), 1 / rows).double(), 0)
    *_, ours = islice(levenberg_marquardt(start, batch, 0.0, False, torch.ones(1, dtype=torch.bool)), 1000)

    alone = Alone(start, 0).requires_grad_(False)

    def residuals(values):
        nn.utils.vector_to_parameters(torch.tensor(values), alone.parameters())
        return (alone(x[0].T) - y[0].T).flatten().numpy()

    first = nn.utils.parameters_to_vector(alone.parameters()).numpy().copy()
    theirs = least_squares(residuals, first, method="lm" if rows * outputs >= len(first) else "trf", max_nfev=5000)
    assert float((ours(x) - y).square().sum()) <= 2 * theirs.cost * 1.01 + 1e-5
