"""Choose a network's settings and inputs for each split, on inner folds of that split's training patients alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arcuate.device import in_parallel
from arcuate.learn.problem import Problem
from arcuate.learn.single import fit_networks, too_large
from arcuate.learn.splits import Split, patient_folds
from arcuate.progress import Progress, part
from arcuate.request import Network

INNER_FOLDS = 3
CANDIDATES = 24
POPULATION, GENERATIONS = 16, 8
_PRICE_OF_AN_INPUT = 0.002  # as a share of the inner error: breaks ties toward fewer inputs
_LAYERS = [(5,), (16,), (32,), (24, 8), (32, 32)]
_RATES = {"adam": [0.003, 0.01, 0.03], "rmsprop": [0.001, 0.003, 0.01], "sgd": [0.01, 0.03, 0.1], "lm": [0.01]}


def choose(problem: Problem, splits: Sequence[Split], progress: Progress) -> list[tuple[Network, Split]]:
    """Each split's settings, and the split with its inputs."""
    request = problem.request
    stages = request.select + request.search
    if request.select:
        splits = _evolve(problem, splits, part(progress, 0, stages))
    if not request.search:
        return [(problem.network, split) for split in splits]
    candidates, report = _candidates(problem), part(progress, stages - 1, stages)
    errors = in_parallel(lambda one, heard: _inner_errors(problem, one, splits, heard), candidates, report, far=True)
    return [(candidates[best], split) for best, split in zip(np.argmin(errors, axis=0), splits, strict=True)]


def _inner_errors(problem: Problem, network: Network, splits: Sequence[Split], progress: Progress) -> np.ndarray:
    """For each split: cross-entropy, or squared error in SDs, cross-validated within its training eyes."""
    errors = np.zeros(len(splits))
    size = max(1, 5_000_000 // problem.ys.size)
    starts = range(0, len(splits), size)
    for number, start in enumerate(starts):
        inner, tests = [], []
        for split in splits[start : start + size]:
            fold = np.full(len(problem.y), -1)
            fold[split.train] = patient_folds(*problem.strata(split.train), INNER_FOLDS, split.seed + 2)
            inner += [replace(split, train=split.train & (fold != k)) for k in range(INNER_FOLDS)]
            tests += [fold == k for k in range(INNER_FOLDS)]
        fits = fit_networks(problem, network, inner, part(progress, number, len(starts)))
        for index, (trained, split, test) in enumerate(zip(fits, inner, tests, strict=True)):
            output, y = trained.output[:, test].T.astype(float), problem.ys[test]
            with np.errstate(all="ignore"):  # a candidate may diverge
                losses = (
                    np.logaddexp(0, output) - y * output
                    if problem.binary
                    else (output - y) ** 2 / problem.ys[split.train].var(axis=0)
                )
            errors[start + index // INNER_FOLDS] += losses.sum()
    return np.nan_to_num(errors, nan=np.inf)


def _candidates(problem: Problem) -> list[Network]:
    """The recipe's own network, then seeded draws. What the user has set stays as set."""
    rng, fixed, found = np.random.default_rng(0), problem.request.overrides, [problem.network]
    for _ in range(CANDIDATES - 1):
        optimiser = fixed.get("optimiser") or str(rng.choice(list(_RATES), p=[0.5, 0.2, 0.15, 0.15]))
        drawn = {
            "optimiser": optimiser,
            "layers": _LAYERS[rng.integers(2 if optimiser == "lm" else len(_LAYERS))],
            "activation": str(rng.choice(["tanh", "relu", "silu"])),
            "architecture": str(rng.choice(["plain", "generalised", "jordan-elman"], p=[0.7, 0.2, 0.1])),
            "learning_rate": float(rng.choice(_RATES[optimiser])),
            "decay": float(rng.choice([0.001, 0.003, 0.01, 0.03, 0.1])),
            "epochs": int(rng.choice([10, 30] if optimiser == "lm" else [100, 200, 400])),
        }
        found.append(problem.network.changed(drawn | fixed))
    return [network for network in dict.fromkeys(found) if network is found[0] or not too_large(problem, network)]


def _evolve(problem: Problem, splits: Sequence[Split], progress: Progress) -> list[Split]:
    """A genetic algorithm for each split: tournaments, uniform crossover and mutation. The best two live on."""
    count = len(problem.inputs)
    required = np.array([entry.required for entry in problem.inputs])
    allowed = np.stack([split.used for split in splits])[:, None]
    rngs = [np.random.default_rng(split.seed) for split in splits]
    genes = np.stack([rng.random((POPULATION, count)) < 0.6 for rng in rngs])
    genes[:, 0] = True
    for generation in range(GENERATIONS):
        genes = (genes | required) & allowed
        genes = np.where(genes.any(axis=2, keepdims=True), genes, allowed)
        trials = [replace(split, used=used) for split, own in zip(splits, genes, strict=True) for used in own]
        errors = _inner_errors(problem, problem.network, trials, part(progress, generation, GENERATIONS))
        fitness = errors.reshape(len(splits), -1) * (1 + _PRICE_OF_AN_INPUT * genes.sum(axis=2))
        ranked = np.take_along_axis(genes, fitness.argsort(axis=1, kind="stable")[..., None], axis=1)
        genes = np.stack([_breed(own, rng) for own, rng in zip(ranked, rngs, strict=True)])
    return [replace(split, used=own[0]) for split, own in zip(splits, ranked, strict=True)]


def _breed(ranked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mothers, fathers = ranked[rng.integers(POPULATION, size=(2, POPULATION, 3)).min(axis=2)]
    children = np.where(rng.random(ranked.shape) < 0.5, mothers, fathers) ^ (
        rng.random(ranked.shape) < 1 / ranked.shape[1]
    )
    return np.concatenate([ranked[:2], children[2:]])
