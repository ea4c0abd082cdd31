"""The command line. Data goes to standard output and messages to standard error; refused input exits with 2."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from arcuate import api
from arcuate.card import LEVEL
from arcuate.cohort.datasets import DATASETS
from arcuate.cohort.examples import EXAMPLES
from arcuate.cohort.write import write_csv
from arcuate.errors import InputError, quoted
from arcuate.learn.tasks import TASKS
from arcuate.paths import BUNDLE
from arcuate.present import wording
from arcuate.progress import Progress, silent
from arcuate.store.library import FORECAST_MODEL

_SHOWN_FINDINGS = 20

commands = typer.Typer(
    help="Glaucoma cohorts, models and decision support.", no_args_is_help=True, add_completion=False
)

File = Annotated[str, typer.Argument(help="A CSV or Excel file, or - for standard input.")]
ModelName = Annotated[
    str, typer.Argument(help="A model's folder, exported zip or id; iop-reduction is the shipped one.")
]
Maps = Annotated[list[str] | None, typer.Option("--map", help="HEADER=VARIABLE, HEADER=other or HEADER=ignore.")]
Answers = Annotated[list[str] | None, typer.Option("--answer", help="KEY=CHOICE, when the reader has asked.")]
Task = Annotated[str, typer.Option(help=f"One of {', '.join(TASKS)}.")]
Target = Annotated[str | None, typer.Option(help="The outcome column, in place of the task's own.")]
Features = Annotated[str | None, typer.Option(help="The inputs, as A,B, in place of the task's own.")]
Recipe = Annotated[str, typer.Option(help="How to train.")]
Repeats = Annotated[int, typer.Option(help="How many times to cross-validate, on new folds.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Level = Annotated[float, typer.Option(help="The level of the intervals.")]


def _say(*lines: object) -> None:
    for line in lines:
        print("".join(char if char.isprintable() or char == "\n" else " " for char in str(line)), file=sys.stderr)


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode())


def _print_results(table: pd.DataFrame) -> None:
    _print(write_csv(table.round(8)))


def _pairs(option: str, entries: list[str] | None) -> dict[str, str]:
    pairs = [entry.rpartition("=") for entry in entries or []]
    for key, _, value in pairs:
        if not key:
            raise InputError(f"{option} takes NAME=VALUE, not {quoted(value)}.")
    return {key.strip(): value.strip() for key, _, value in pairs}


def _read(
    file: str, maps: list[str] | None, answers: list[str] | None, most: int | None = _SHOWN_FINDINGS
) -> api.Cohort:
    source, name = (sys.stdin.buffer.read(), "standard input") if file == "-" else (file, None)
    cohort = api.read(source, name=name, mapping=_pairs("--map", maps), answers=_pairs("--answer", answers))
    _say(wording.cohort_size(cohort), *cohort.findings[:most])
    if most and len(cohort.findings) > most:
        _say(f"`arcuate read` lists {len(cohort.findings) - most} more findings.")
    if any(finding.level == "problem" for finding in cohort.findings):
        _say(wording.LEFT_OUT)
    return cohort


def _model(name: str) -> api.Model:
    model = api.load_model(name)
    _say(wording.provenance(model.card), *wording.cautions(model.card), *model.card.notes, wording.DISCLAIMER)
    return model


def _names(features: str | None) -> list[str] | None:
    return None if features is None else [name.strip() for name in features.split(",") if name.strip()]


@contextmanager
def _progress(title: str) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        yield lambda share: bar.update(task, completed=share)


@commands.command()
def app(
    port: Annotated[int | None, typer.Option(help="By default, the first free one from 8501.")] = None,
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Start the dashboard, on this computer only."""
    from streamlit.web import cli

    options = ([f"--server.port={port}"] if port else []) + ([] if browser else ["--server.headless=true"])
    cli.main(["run", str(BUNDLE / "streamlit_app.py"), *options])


@commands.command()
def read(file: File, maps: Maps = None, answers: Answers = None) -> None:
    """Print the cohort as understood."""
    cohort = _read(file, maps, answers, most=None)
    renamed = [f"{quoted(header)} as {name}" for header, name in cohort.mapping.items() if header != name]
    if renamed:
        _say(f"Read {', '.join(renamed[:30])}{', …' if renamed[30:] else '.'}")
    _print(write_csv(cohort.frame))


@commands.command()
def train(
    file: File,
    task: Task,
    out: Annotated[Path | None, typer.Option(help="A folder for the model.")] = None,
    target: Target = None,
    features: Features = None,
    recipe: Recipe = "default",
    repeats: Repeats = 1,
    seed: Seed = 0,
    maps: Maps = None,
    answers: Answers = None,
) -> None:
    """Train and cross-validate a model, and print its card."""
    cohort = _read(file, maps, answers)
    with _progress("Training") as progress:
        card = api.train(
            cohort, task, target=target, features=_names(features), recipe=recipe, repeats=repeats, seed=seed, out=out,
            progress=progress,
        ).card  # fmt: skip
    _say(wording.provenance(card), *wording.inputs(card), *card.notes, *wording.cautions(card))
    if card.useful:
        _say(card.verdict)
    _print(card.model_dump_json(indent=2) + "\n")


@commands.command()
def predict(model: ModelName, file: File, level: Level = LEVEL, maps: Maps = None, answers: Answers = None) -> None:
    """Print each eye's prediction and interval, or its probability and decision."""
    loaded = _model(model)
    table = api.predict(loaded, _read(file, maps, answers), level=level)
    _say(wording.visits_used(loaded.card))
    _print_results(table)


@commands.command()
def explain(model: ModelName, file: File, maps: Maps = None, answers: Answers = None) -> None:
    """Print each eye's SHAP values."""
    loaded, cohort = _model(model), _read(file, maps, answers)
    with _progress("Explaining") as progress:
        table = api.explain(loaded, cohort, progress=progress)
    _print_results(table)


@commands.command()
def lofo(
    file: File,
    task: Task,
    target: Target = None,
    features: Features = None,
    recipe: Recipe = "default",
    repeats: Repeats = 1,
    seed: Seed = 0,
    level: Level = LEVEL,
    maps: Maps = None,
    answers: Answers = None,
) -> None:
    """Print how much the error (MAE, or Brier score) rises without each input."""
    cohort = _read(file, maps, answers)
    with _progress("Leaving each input out") as progress:
        table = api.lofo(
            cohort, task, target=target, features=_names(features), recipe=recipe, repeats=repeats, seed=seed,
            level=level, progress=progress,
        )  # fmt: skip
    _print(write_csv(table))


@commands.command()
def forecast(
    file: File,
    years: Annotated[str, typer.Option(help="After each eye's last visit.")] = "1,2,5",
    level: Level = LEVEL,
    maps: Maps = None,
    answers: Answers = None,
) -> None:
    """Print each eye's MD forecast, if care continues as usual."""
    try:
        ahead = [float(year) for year in years.split(",")]
    except ValueError:
        raise InputError(f"--years takes numbers such as 1,2,5, not {quoted(years)}.") from None
    _print_results(api.forecast(_read(file, maps, answers), ahead, level=level, model=_model(FORECAST_MODEL)))


@commands.command()
def example(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(EXAMPLES)}.")],
    patients: Annotated[int | None, typer.Option(help="In place of the example's own size.")] = None,
    seed: Seed = 0,
) -> None:
    """Print a simulated cohort."""
    cohort = api.example(name, patients=patients, seed=seed)
    _say(wording.cohort_size(cohort))
    _print(write_csv(cohort.frame))


@commands.command()
def dataset(name: Annotated[str, typer.Argument(help=f"One of {', '.join(DATASETS)}.")]) -> None:
    """Print a public cohort, from ARCUATE_DATA or else by download."""
    cohort = api.dataset(name)
    _say(wording.cohort_size(cohort), f"Source: {cohort.source}. Licence: {cohort.licence}.", *cohort.findings)
    _print(write_csv(cohort.frame))


def main() -> None:
    try:
        commands(prog_name="arcuate")
    except (InputError, OSError) as error:
        _say(error)
        sys.exit(2)
