"""Levenberg–Marquardt on a batch of networks, each with its own damping."""

from collections.abc import Iterator

import torch
from torch import Tensor

from arcuate.learn.gradients import Batch
from arcuate.learn.networks import Networks, Use

MAX_JACOBIAN = 20_000_000  # entries, for one network
_DAMPING, _LEAST, _MOST = 1e-3, 1e-12, 1e10
_CONVERGED = 1e-7  # a mean squared error, or a relative gain in it, below which single precision has no more to give


def levenberg_marquardt(
    start: Networks, batch: Batch, decay: float, binary: bool, active: Tensor
) -> Iterator[Networks]:
    """Least squares on the outputs, or on the probabilities. Yields the networks after each epoch.

    Only those that are `active` [B] are stepped. The caller may clear entries between epochs, as convergence does.
    """
    sizes = [tensor[0].numel() for tensor in start.tensors]
    flat = torch.cat([tensor.flatten(1) for tensor in start.tensors], dim=1)
    damping = torch.full((len(flat),), _DAMPING, dtype=torch.float64, device=flat.device)
    root = batch.weight.sqrt()

    def networks(values: Tensor) -> Networks:
        parts = zip(values.split(sizes, dim=1), start.tensors, strict=True)
        return start.like([part.reshape(-1, *tensor.shape[1:]) for part, tensor in parts])

    def residuals(values: Tensor, which: Tensor, trace: list[Use] | None = None) -> Tensor:
        output = networks(values)(batch.x[which], trace)
        return ((output.sigmoid() if binary else output) - batch.y[which]) * root[which]

    def error(residual: Tensor, values: Tensor) -> Tensor:
        return residual.double().square().sum(dim=(1, 2)) + decay * values.double().square().sum(dim=1)

    while active.any():
        which = active.nonzero()[:, 0]
        values, trace = flat[which], list[Use]()
        residual = residuals(values.detach().requires_grad_(), which, trace)
        jacobian = _jacobian(residual, trace, len(start.weights))
        before = error(residual := residual.detach(), values)
        gradient = jacobian @ residual.flatten(1)[..., None] + decay * values[..., None]
        wide = jacobian.shape[1] > jacobian.shape[2]  # more parameters than residuals: solve the smaller system
        gram = jacobian.mT @ jacobian if wide else jacobian @ jacobian.mT

        trying = torch.arange(len(which), device=flat.device)
        while len(trying):
            own = which[trying]
            ridge, g = (damping[own] + decay).to(flat.dtype)[:, None, None], gradient[trying]
            damped = gram[trying]
            damped.diagonal(dim1=1, dim2=2).add_(ridge[:, 0])
            factor = torch.linalg.cholesky_ex(damped).L  # one that fails gives a worse step, and so more damping
            if wide:
                j, pull = jacobian[trying], decay / ridge * values[trying, :, None]
                step = pull + j @ torch.cholesky_solve(residual[trying].flatten(1)[..., None] - j.mT @ pull, factor)
            else:
                step = torch.cholesky_solve(g, factor)
            proposed = values[trying] - step[..., 0]
            after = error(residuals(proposed, own), proposed)
            better = after < before[trying]
            flat[own[better]] = proposed[better]
            damping[own] = (damping[own] * torch.where(better, 0.1, 10.0)).clamp(min=_LEAST)
            settled = better & ((after < _CONVERGED) | (after > before[trying] * (1 - _CONVERGED)))
            active[own] = (damping[own] <= _MOST) & ~settled
            trying = trying[~better & active[own]]
        yield networks(flat)


def _jacobian(residual: Tensor, trace: list[Use], depth: int) -> Tensor:
    """[B, parameters, outputs * rows]. Rows are independent, so one backward pass for each output serves them all."""
    blocks = []
    for output in residual.unbind(dim=1):
        deltas = torch.autograd.grad(output.sum(), [use.output for use in trace], retain_graph=True)
        parts: dict[int, Tensor] = {}
        for use, delta in zip(trace, deltas, strict=True):
            weight = (delta[:, :, None] * use.input.detach()[:, None]).flatten(1, 2)
            for key, part in ((use.layer, weight), (depth + use.layer, delta)):
                parts[key] = parts[key] + part if key in parts else part
        blocks.append(torch.cat([parts[key] for key in sorted(parts)], dim=1))
    return torch.cat(blocks, dim=2)
