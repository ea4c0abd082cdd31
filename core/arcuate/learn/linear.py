"""Ridge and penalised logistic regression, many fits at once."""

import torch
from torch import Tensor

from arcuate.learn.optimisers import loss
from arcuate.learn.splits import FOLDS

PENALTIES = (3000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)


def fit_linear(x: Tensor, y: Tensor, rows: Tensor, penalty: float, binary: bool, start: Tensor | None = None) -> Tensor:
    """Minimise the summed loss plus `penalty` / 2 times the squared coefficients, by Newton's method.

    x [columns, n], y [n] and rows [B, n] (1 where a fit sees the row) -> [B, columns + 1], the intercept last.
    """
    design = torch.cat([x, torch.ones_like(x[:1])]).double()
    rows, y = rows.double(), y.double()
    ridge = torch.full_like(design[:, 0], penalty)
    ridge[-1] = 1e-3  # keeps the intercept finite in a fold with one class
    beta = design.new_zeros(len(rows), len(design)) if start is None else start.double()
    for _ in range(50 if binary else 1):
        fitted = (beta @ design).sigmoid() if binary else beta @ design
        curvature = rows * fitted * (1 - fitted) if binary else rows
        hessian = torch.stack([(design * weight) @ design.T for weight in curvature]) + ridge.diag()
        step = torch.linalg.solve(hessian, ((fitted - y) * rows) @ design.T + ridge * beta)
        size = step.abs().amax(dim=1, keepdim=True)
        beta = beta - (step / size.clamp(min=1) if binary else step)  # long steps can overshoot near separation
        if size.max() < 1e-4:
            break
    return beta.to(x.dtype)


def linear_output(beta: Tensor, x: Tensor) -> Tensor:
    """[B, columns + 1], [columns, n] -> [B, n]"""
    return beta[:, :-1] @ x + beta[:, -1:]


def tuned_linear(z: Tensor, y: Tensor, fold: Tensor, binary: bool) -> tuple[Tensor, Tensor]:
    """At the penalty with the least inner error: the inner folds' fits, and one fit to all the rows."""
    rows = fold != torch.arange(FOLDS + 1, device=z.device)[:, None]
    candidates: list[Tensor] = []
    for penalty in PENALTIES:
        candidates.append(fit_linear(z, y, rows, penalty, binary, candidates[-1] if candidates else None))
    best = min(candidates, key=lambda beta: float(loss(linear_output(beta, z).gather(0, fold[None]), y, binary).sum()))
    return best[:FOLDS], best[FOLDS:]
