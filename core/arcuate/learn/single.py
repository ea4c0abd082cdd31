"""Fit single networks, as the papers do: thousands at a time, each with its own rows, inputs and seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from arcuate.cohort.visits import visit_of
from arcuate.device import best_device, in_parallel
from arcuate.errors import InputError
from arcuate.learn.encoding import Encoding, columns_of, layout, scaling, standardise
from arcuate.learn.ensemble import Ensemble, Single
from arcuate.learn.gradients import Batch
from arcuate.learn.levenberg import MAX_JACOBIAN, levenberg_marquardt
from arcuate.learn.networks import Networks, parameter_count
from arcuate.learn.optimisers import descend, loss
from arcuate.learn.problem import Problem
from arcuate.learn.splits import Split, patient_folds, patient_shares
from arcuate.progress import Progress
from arcuate.request import Network

_PATIENCE = {"lm": 6}  # epochs without a better validation error; 20 for the other optimisers
_ACTIVATIONS = {"cpu": 400_000, "cuda": 100_000_000}  # in one batch: on a CPU, what stays in the cache
_MAX_ACTIVATIONS = 100_000_000  # for one network


@dataclass(frozen=True, eq=False)
class Trained:
    output: np.ndarray  # [outcomes, eyes]: logits, or in the outcomes' units
    stopping: np.ndarray  # [eyes]: the training eyes whose outputs come from a network that was only stopped on them
    heads: list[Ensemble]  # one for each outcome, uncalibrated; only of a fit to every eye


def _sizes(problem: Problem, network: Network) -> list[int]:
    outputs = 2 if network.softmax and problem.binary else len(problem.outcomes)
    return [len(layout(problem.inputs)), *network.layers, outputs]


def too_large(problem: Problem, network: Network) -> str:
    """Why this network cannot be fitted to this cohort, if it cannot."""
    sizes, rows = _sizes(problem, network), len(problem.y)
    parameters = parameter_count(sizes, network.architecture)
    if network.optimiser == "lm" and problem.ys.size * parameters > MAX_JACOBIAN:
        return (
            f"Levenberg–Marquardt takes at most {MAX_JACOBIAN:,} rows × weights, and this is {problem.ys.size:,} × "
            f"{parameters:,}. Choose Adam, or smaller layers."
        )
    if rows * sum(sizes) > _MAX_ACTIVATIONS:
        return f"A single network takes at most {_MAX_ACTIVATIONS:,} rows × units. Choose smaller layers."
    return ""


def fit_networks(problem: Problem, network: Network, splits: Sequence[Split], progress: Progress) -> list[Trained]:
    if reason := too_large(problem, network):
        raise InputError(reason)
    device, sizes = best_device(), _sizes(problem, network)
    cost = len(problem.y) * sum(sizes) * network.members
    if network.optimiser == "lm":
        cost += problem.ys.size * parameter_count(sizes, network.architecture) * network.members // 10
    count = min(len(splits), 2 * -(-len(splits) * cost // (2 * _ACTIVATIONS[device.type])))
    batches = [[splits[index] for index in part] for part in np.array_split(np.arange(len(splits)), count)]
    x, y = (torch.tensor(values, dtype=torch.float32, device=device) for values in (problem.x, problem.ys.T))
    results = in_parallel(
        lambda batch, report: _fit_batch(problem, network, x, y, batch, report), batches, progress, far=True
    )
    return [trained for batch in results for trained in batch]


def _stopping(problem: Problem, network: Network, split: Split) -> np.ndarray:
    """[members, eyes]: the training eyes that each member keeps aside, to know when to stop."""
    aside = np.zeros((network.members, len(split.train)), bool)
    about = problem.strata(split.train)
    if network.members > 1:
        aside[:, split.train] = (
            patient_folds(*about, network.members, split.seed) == np.arange(network.members)[:, None]
        )
    elif len(network.shares) == 3:
        aside[0, split.train] = patient_shares(*about, network.shares[:2], split.seed) == 1
    return aside


def _gather(x: Tensor, y: Tensor, chosen: Tensor, rate: float) -> Batch:
    """Each network's chosen rows, moved to the front, with weights that add up to 1."""
    counts = chosen.sum(dim=1)
    order = (~chosen).to(torch.uint8).argsort(dim=1, stable=True)[:, None, : int(counts.max())]
    weight = chosen[:, None].gather(2, order) / counts.clamp(min=1)[:, None, None]
    x, y = (values.gather(2, order.expand(-1, values.shape[1], -1)) for values in (x, y))
    return Batch(x, y, weight, rate)


def _fit_batch(
    problem: Problem, network: Network, x: Tensor, y: Tensor, splits: Sequence[Split], progress: Progress
) -> list[Trained]:
    members, device = network.members, x.device
    seen = torch.tensor(np.stack([split.train for split in splits]), device=device)
    used = torch.tensor(np.stack([split.used for split in splits]), device=device)
    aside = torch.tensor(np.concatenate([_stopping(problem, network, split) for split in splits]), device=device)
    owner, level = torch.tensor(layout(problem.inputs), device=device).T
    columns = columns_of(x, owner, level)
    centre, gain = scaling(columns, seen)
    gain = gain * used[:, owner, None]
    offset, spread = torch.zeros_like(centre[:, :1]), torch.ones_like(centre[:, :1])
    if not problem.binary:
        offset, spread = scaling(y, seen)
        spread = torch.where(spread > 0, 1 / spread, 1)
    inputs, targets, seen = (
        values.repeat_interleave(members, dim=0)
        for values in (standardise(columns, centre, gain).nan_to_num_(), (y - offset) / spread, seen)
    )

    seeds = [split.seed * members + member for split in splits for member in range(members)]
    start = Networks.initial(seeds, _sizes(problem, network), network.activation, network.architecture)
    start = replace(start.map(lambda tensor: tensor.to(device)), softmax=network.softmax and problem.binary)
    if network.batch_norm:
        start = replace(start, gains=[torch.ones_like(bias) for bias in start.biases[:-1]])
    if network.architecture == "jordan-elman":
        start = replace(start, phases=_phases(problem, owner))
    learn = _gather(inputs, targets, seen & ~aside, network.learning_rate)
    check = _gather(inputs, targets, aside, 0) if aside.any() else None
    networks = _train(start, network, learn, check, problem.binary, seeds[0], progress)

    each = networks(inputs).view(len(splits), members, -1, len(x))
    aside = aside.view(len(splits), members, 1, -1)
    output = torch.where(aside.any(dim=1), (each * aside).sum(dim=1), each.mean(dim=1)) * spread + offset
    outputs, stopping = output.cpu().numpy(), aside.any(dim=1)[:, 0].cpu().numpy()

    def heads(index: int) -> list[Ensemble]:
        encoding = Encoding.unbinned(owner, level, centre[index], gain[index])
        own = networks.take(slice(index * members, (index + 1) * members))
        units = torch.cat([spread[index], offset[index]], dim=1)
        return [Ensemble.uncalibrated(Single(encoding, own, k), problem.binary, unit) for k, unit in enumerate(units)]

    return [Trained(outputs[i], stopping[i], heads(i) if split.train.all() else []) for i, split in enumerate(splits)]


def _phases(problem: Problem, owner: Tensor) -> Tensor:
    """What a recurrent network sees at each step: one visit's inputs, and those of no visit. Two steps at least."""
    visit = torch.tensor([visit_of(entry.name) for entry in problem.inputs], device=owner.device)[owner]
    steps = torch.arange(1, max(int(visit.max()), 2) + 1, device=owner.device)[:, None]
    return ((visit == steps) | (visit == 0)).float()[..., None]


def _train(
    start: Networks, network: Network, learn: Batch, check: Batch | None, binary: bool, seed: int, progress: Progress
) -> Networks:
    """The networks after their last epoch or, with rows to `check` on, after their best."""
    active = torch.ones(len(learn.x), dtype=torch.bool, device=learn.x.device)
    if network.optimiser == "lm":
        epochs = levenberg_marquardt(start, learn, network.decay, binary, active)
    else:
        epochs = _epochs(start, network, learn, binary, seed)
    best, least = start.folded(learn.x, learn.weight), torch.full_like(learn.x[:, 0, 0], torch.inf)
    failures, latest = torch.zeros_like(least), start
    for epoch, latest in zip(range(1, network.epochs + 1), epochs, strict=False):
        if epoch % 10 == 0 or network.optimiser == "lm" or network.batch_size:
            progress(epoch / network.epochs)
        if check is not None:
            now = latest.folded(learn.x, learn.weight)
            error = (loss(now(check.x), check.y, binary) * check.weight).sum(dim=(1, 2))
            patient = failures < _PATIENCE.get(network.optimiser, 20)
            better = (error < least) & patient
            best, least = now.where(better, best), torch.where(better, error, least)
            failures = torch.where(better, 0, failures + 1)
            active &= failures < _PATIENCE.get(network.optimiser, 20)
            if not active.any():
                break
    return latest.folded(learn.x, learn.weight) if check is None else best


def _epochs(start: Networks, network: Network, learn: Batch, binary: bool, seed: int) -> Iterator[Networks]:
    rows, generator = learn.x.shape[2], torch.Generator().manual_seed(seed)
    parts = -(-rows // (network.batch_size or rows))
    factor = 1 if binary else 2 / learn.y.shape[1]  # to the mean squared error, against which decay is quoted
    whole = learn._replace(weight=learn.weight * factor)

    def batches() -> Iterator[Batch]:
        while True:
            if parts == 1:
                yield whole
                continue
            for chosen in torch.randperm(rows, generator=generator).to(learn.x.device).tensor_split(parts):
                yield Batch(whole.x[..., chosen], whole.y[..., chosen], whole.weight[..., chosen] * parts, whole.rate)

    decay = torch.full_like(learn.x[:, 0, 0], network.decay)
    steps = descend(start, batches(), decay, binary, network.optimiser)
    return (networks for step, networks in enumerate(steps, 1) if step % parts == 0)
