"""The commands for images."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from arcuate.api import imaging
from arcuate.api.arguments import as_model
from arcuate.card import LEVEL
from arcuate.cli import options
from arcuate.cli.console import emit, progress_bar, say
from arcuate.errors import InputError, quoted
from arcuate.images.collection import MODELS, ImageSet
from arcuate.model import Model
from arcuate.present import image_wording, tables, wording

commands = typer.Typer(help="Diagnosis from RNFL thickness maps and disc photographs.", no_args_is_help=True)
Folder = Annotated[Path, typer.Argument(help="A folder or zip of images, or one image.")]
Stored = Annotated[str, typer.Argument(help="An image model's folder, exported zip or id.")]
Scale = Annotated[str | None, typer.Option(help="For colour exports of maps: a picture of the colour bar, or jet.")]
ScaleTop = Annotated[float | None, typer.Option(help="The µm at the top of that scale. By default 350.")]
Answers = Annotated[list[str] | None, typer.Option("--answer", help="KEY=CHOICE, when asked.")]
Target = Annotated[str | None, typer.Option(help="The outcome column, if not glaucoma. A number trains a regressor.")]
Positive = Annotated[str | None, typer.Option(help="Which of the outcome's two values is the event.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result on one machine.")]
Epochs = Annotated[int | None, typer.Option(help="For a network, in place of its own.")]
Weights = Annotated[Path | None, typer.Option(help="A folder with ResNet-18's model.safetensors, to download nothing.")]


def images(folder: Folder, scale: Scale = None, scale_top: ScaleTop = None, answers: Answers = None) -> ImageSet:
    given = options.pairs("--answer", answers)
    with progress_bar("Reading") as progress:
        found = imaging.read_images(folder, scale=scale, scale_top=scale_top, answers=given, progress=progress)
    say(image_wording.summary(found), *found.notes, *image_wording.problems(found))
    return found


def stored(model: Stored) -> Model:
    return as_model(options.model(model), images=True)


def settings(
    target: Target = None, positive: Positive = None, seed: Seed = 0, epochs: Epochs = None, weights: Weights = None
) -> dict[str, Any]:
    return dict(locals())


shared = partial(options.shared, makers=(images, stored, settings))


@commands.command()
@shared
def read(images: ImageSet) -> None:
    """Print every file, and whether it was read, is too poor to score, or was skipped."""
    emit(image_wording.listing(images))


@commands.command()
@shared
def train(
    images: ImageSet,
    settings: dict[str, Any],
    model: Annotated[str, typer.Option(help=f"One of {', '.join(MODELS)}.")] = "resnet18",
    out: Annotated[Path | None, typer.Option(help="A folder for the model.")] = None,
) -> None:
    """Train and validate a model, and print its card."""
    with progress_bar("Training") as progress:
        card = imaging.train_images(images, model, **settings, out=out, progress=progress).card
    say(wording.provenance(card), tables.baselines_table(card).to_string(index=False), *card.notes)
    say(*wording.cautions(card), *[card.verdict] * card.useful)
    emit(card.model_dump_json(indent=2) + "\n")


@commands.command()
@shared
def leaderboard(
    images: ImageSet,
    settings: dict[str, Any],
    models: Annotated[str, typer.Option(help="As A,B. The others are compared with the first.")] = ",".join(MODELS),
) -> None:
    """Print how the models and the simple measures do on the same folds."""
    with progress_bar("Training each model") as progress:
        board = imaging.image_leaderboard(images, options.names(models), **settings, progress=progress)
    say(board.verdict)
    emit(board.table)


@commands.command()
@shared
def predict(stored: Model, images: ImageSet, level: options.Level = LEVEL) -> None:
    """Print each image's probability and decision, or its prediction and interval."""
    with progress_bar("Scoring") as progress:
        table = imaging.predict_images(stored, images, level=level, progress=progress)
    emit(table)


@commands.command()
@shared
def explain(
    stored: Model,
    images: ImageSet,
    file: Annotated[str | None, typer.Option(help="Which image, when there are several.")] = None,
    out: Annotated[Path | None, typer.Option(help="A PNG file for the image, its occlusion map and Grad-CAM.")] = None,
) -> None:
    """Print one image's answer, with a map's sectors; and draw its heatmaps."""
    if out and out.suffix.lower() != ".png":
        raise InputError(f"--out names a PNG file, such as why.png, not {quoted(out)}.")
    found = imaging.explain_image(stored, images, file)
    lines = [image_wording.answer(stored.card, found.answer)]
    lines += [found.answer["note"]] * bool(found.occlusion is not None and found.answer["note"])
    say(*lines)
    if out:
        from arcuate.present.figures.images import sheet

        heats = {"Occlusion": found.occlusion, "Grad-CAM": found.grad_cam}
        sheet(found.image, heats, [*lines, *[wording.SIMULATED] * ("simulated" in found.answer)]).save(out)
        say(f"Wrote {out}. Orange raises the answer, and blue lowers it.")
    sectors = [] if found.sectors is None else found.sectors.itertuples()
    columns = {"rnfl_" + row.sector.lower().replace(" o'clock", "h"): round(row.thickness, 1) for row in sectors}
    emit(pd.DataFrame([found.answer | columns]))


@commands.command()
@shared
def errors(stored: Model, images: ImageSet) -> None:
    """Print the training images that were most wrong when held out."""
    emit(imaging.image_errors(stored, images))


@commands.command()
@shared
def validate(stored: Model, images: ImageSet, target: Target = None, positive: Positive = None) -> None:
    """Print a saved model's figures on another site's labelled images."""
    with progress_bar("Scoring") as progress:
        table, notes = imaging.validate_images(stored, images, target=target, positive=positive, progress=progress)
    say(*notes)
    emit(table)


@commands.command()
def example(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], patients: int = 197, seed: int = 0
) -> None:
    """Write simulated thickness maps and their labels."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{quoted(folder)} is not empty. Name a new folder.")
    files = imaging.example_images(patients, seed)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    say(f"Wrote {wording.counted(len(files) - 1, 'map')} and labels.csv to {folder}. {wording.SIMULATED}")
