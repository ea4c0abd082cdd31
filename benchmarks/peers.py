"""Arcuate beside its peers, in one run, each peer at its best thread count. Needs the `benchmarks` extra."""

import warnings

import numpy as np
import shap
import torch
from common import curved, heading, row, run, seconds
from lofo import Dataset, LOFOImportance
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, ShuffleSplit, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import nn

from arcuate import api
from arcuate.learn.ensemble import Ensemble
from arcuate.learn.problem import prepare, to_matrix
from arcuate.request import Request

warnings.simplefilter("ignore", ConvergenceWarning)


def at_best_threads(work, trial=None):
    """`work(threads)`, timed at whichever count runs `trial`, a shorter version of it, the faster."""

    def limited(task, threads):
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            return seconds(lambda: task(threads))

    best = min((1, 2), key=lambda threads: min(limited(trial or work, threads)[0] for _ in range(2)))
    return (*limited(work, best), best)


def protocol():
    cohort = api.example("progression", seed=7)
    problem = prepare(cohort, Request(task="progression", recipe="paper"))

    def loop(repeats, fit):
        scores = np.empty((repeats, len(problem.y)))
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(problem.x, problem.y)
        for number, (train, test) in enumerate(folds):
            z = (problem.x - problem.x[train].mean(axis=0)) / problem.x[train].std(axis=0)
            scores[number // 5, test] = fit(z[train], problem.y[train], z[test])
        return np.mean([roc_auc_score(problem.y, own) for own in scores])

    def with_torch(x, y, test):
        network = nn.Sequential(nn.Linear(12, 33), nn.Tanh(), nn.Linear(33, 11), nn.Tanh(), nn.Linear(11, 2))
        optimiser = torch.optim.Adam(network.parameters(), lr=0.001, weight_decay=1e-5)
        x, y = torch.tensor(x).float(), torch.tensor(y).long()
        for _ in range(100):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x), y).backward()
            optimiser.step()
        return network(torch.tensor(test).float()).softmax(dim=1)[:, 1].detach().numpy()

    def with_sklearn(x, y, test):
        network = MLPClassifier((33, 11), "tanh", alpha=8e-4, batch_size=len(x), max_iter=100, n_iter_no_change=100)
        return network.fit(x, y).predict_proba(test)[:, 1]

    ours, model = seconds(lambda: api.train(cohort, "progression", recipe="paper"), runs=7)
    heading("1,000 networks, 100 rows, 100 epochs", "Seconds", "Times ours", "AUC")
    row("Arcuate `train`, with intervals, baselines and saving", ours, 1, model.card.metrics["auc"].value)
    for name, fit in (("Plain torch loop", with_torch), ("scikit-learn MLP", with_sklearn)):
        time, auc, threads = at_best_threads(lambda _, fit=fit: loop(200, fit), lambda _, fit=fit: loop(4, fit))
        row(f"{name} (threads: {threads})", time, time / ours, auc)


def lofo():
    heading("LOFO: 13 inputs, 10 repeats, 270 rows", "Seconds", "RMSE with all inputs")
    frame = curved(270, seed=7)
    cohort, names = api.read(frame), frame.columns[:13].tolist()
    for name, network in {
        "5 tanh, the IOP paper's way": {
            "layers": [5],
            "optimiser": "lm",
            "decay": 0,
            "epochs": 1000,
            "split": "65/15/20",
        },
        "5 tanh, Adam": {"layers": [5], "epochs": 100, "split": "80/20"},
        "100 ReLU, Adam": {"layers": [100], "activation": "relu", "epochs": 100, "split": "80/20"},
    }.items():
        options = {"task": "custom", "target": "score", "repeats": 10} | network
        time = seconds(lambda options=options: api.lofo(cohort, **options), runs=5)[0]
        row(f"Arcuate: {name}", time, api.train(cohort, **options).card.metrics["rmse"].value)
    splits, scoring = ShuffleSplit(10, test_size=0.2, random_state=0), "neg_root_mean_squared_error"
    for name, network in {
        "5 tanh, L-BFGS": MLPRegressor(hidden_layer_sizes=(5,), activation="tanh", solver="lbfgs", random_state=0),
        "5 tanh, Adam": MLPRegressor(hidden_layer_sizes=(5,), activation="tanh", random_state=0),
        "100 ReLU, Adam (its defaults)": MLPRegressor(random_state=0),
    }.items():
        peer = make_pipeline(StandardScaler(), network)

        def importance(jobs, peer=peer):
            with threadpool_limits(1):
                return LOFOImportance(
                    Dataset(frame, "score", names), scoring, model=peer, cv=splits, n_jobs=jobs
                ).get_importance()

        time, jobs = min((seconds(lambda jobs=jobs: importance(jobs))[0], jobs) for jobs in (1, 2, 2))
        error = -cross_val_score(peer, frame[names], frame["score"], cv=splits, scoring=scoring).mean()
        row(f"lofo-importance: {name} (jobs: {jobs})", time, error)


def shapley():
    heading("SHAP for 270 rows", "Inputs", "Ours, s", "Exact, warm, s", "Times ours", "Largest difference")
    pressures, bent = api.example("iop-reduction", seed=7), api.read(curved(270, seed=7))
    for name, cohort, options in [
        ("Default model, IOP example", pressures, {"task": "iop-reduction"}),
        ("The IOP paper's network", pressures, {"task": "iop-reduction", "recipe": "paper"}),
        ("Default model, curved truth", bent, {"task": "custom", "target": "score"}),
    ]:
        model = api.train(cohort, **options)
        api.explanation(model, cohort, most=1)
        ours, found = seconds(lambda model=model, cohort=cohort: api.explanation(model, cohort), runs=3)
        x = to_matrix(found.values, model.card.inputs)
        exact = shap.ExactExplainer(
            Ensemble.from_arrays(model.weights, False).predict, model.weights["background"].astype(float)
        )
        time, theirs, _ = at_best_threads(
            lambda _, exact=exact, x=x: exact(x, silent=True).values,
            lambda _, exact=exact, x=x: exact(x[:8], silent=True),
        )
        difference = np.abs(found.contributions.to_numpy() - theirs).max() / np.abs(theirs).max()
        row(name, x.shape[1], ours, time, time / ours, f"{difference:.2%}")


if __name__ == "__main__":
    run(protocol, lofo, shapley)
