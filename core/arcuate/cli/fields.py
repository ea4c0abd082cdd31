"""The commands for visual fields."""

from pathlib import Path
from typing import Annotated

import typer

from arcuate import api
from arcuate.card import LEVEL
from arcuate.cli.console import emit, progress_bar, say
from arcuate.cli.options import Level, shared
from arcuate.cli.options import years as parse_years
from arcuate.fields.archetypes import COUNT, shipped_archetypes
from arcuate.present import field_wording, wording

commands = typer.Typer()
ReliableOnly = Annotated[bool, typer.Option("--reliable-only", help="Leave out the tests flagged as unreliable.")]
Since = Annotated[
    str | None, typer.Option(help="A new baseline: a date as 2024-03-28, or years since the first visit.")
]
After = Annotated[bool, typer.Option("--after-intervention", help="Start each eye after its latest intervention.")]
Months = Annotated[float | None, typer.Option(help="Between visits, where they are numbered and not dated.")]
Normals = Annotated[Path | None, typer.Option(help="Healthy eyes of your own, to fit the normal values to.")]
Patterns = Annotated[Path | None, typer.Option(help="A file from `arcuate archetypes`, in place of the shipped ones.")]


@commands.command()
@shared
def fields(
    cohort: api.Cohort,
    points: Annotated[bool, typer.Option("--points", help="Print the deviation and probability maps.")] = False,
    reliable_only: ReliableOnly = False,
    normals: Normals = None,
    archetypes: Patterns = None,
) -> None:
    """Print each field's MD, PSD, VFI, stage, scores and archetype weights."""
    if points:
        return emit(api.field_maps(cohort, reliable_only=reliable_only, normals=normals))
    patterns = api.Archetypes.load(archetypes) if archetypes else shipped_archetypes()
    table = api.fields(cohort, archetypes=patterns, reliable_only=reliable_only, normals=normals)
    say(field_wording.archetype_key(patterns), *field_wording.unanswered(table, "agis", "field"), wording.DISCLAIMER)
    return emit(table)


@commands.command()
@shared
def progression(
    cohort: api.Cohort,
    points: Annotated[bool, typer.Option("--points", help="Print each point's slope, p and run of events.")] = False,
    reliable_only: ReliableOnly = False,
    since: Since = None,
    after_intervention: After = False,
    months: Months = None,
    normals: Normals = None,
    archetypes: Patterns = None,
    level: Level = LEVEL,
) -> None:
    """Print whether each eye's field is getting worse, by our verdict and by each classical rule."""
    options = api.FieldOptions(
        reliable_only=reliable_only, since=since, after_intervention=after_intervention, months=months, normals=normals
    )
    if points:
        return emit(api.point_trends(cohort, **options))
    with progress_bar("Reordering each eye's fields") as progress:
        table = api.progression(cohort, archetypes=archetypes, level=level, progress=progress, **options)
    say(field_wording.flagged(table), field_wording.PROMISE, *field_wording.unanswered(table, "p_value", "eye"))
    say(wording.DISCLAIMER)
    return emit(table)


@commands.command()
@shared
def field_forecast(
    cohort: api.Cohort,
    years: Annotated[str, typer.Option(help="After each eye's last field.")] = "1,2,5",
    reliable_only: ReliableOnly = False,
    since: Since = None,
    after_intervention: After = False,
    months: Months = None,
    level: Level = LEVEL,
) -> None:
    """Print the total deviation to expect at each point of each eye."""
    ahead = parse_years(years)
    with progress_bar("Forecasting") as progress:
        table = api.field_forecast(
            cohort, ahead, level=level, progress=progress,
            reliable_only=reliable_only, since=since, after_intervention=after_intervention, months=months,
        )  # fmt: skip
    say(field_wording.FORECAST, *field_wording.unanswered(table, "td", "eye"), wording.DISCLAIMER)
    emit(table)


@commands.command()
@shared
def archetypes(
    cohort: api.Cohort, count: Annotated[int, typer.Option(help="How many patterns.")] = COUNT, seed: int = 0
) -> None:
    """Print archetypes fitted to the cohort's fields, as JSON that --archetypes takes."""
    with progress_bar("Fitting archetypes") as progress:
        patterns = api.fit_archetypes(cohort, count, seed=seed, progress=progress)
    say(field_wording.archetype_key(patterns))
    emit(patterns.to_json())
