"""Rebuild the shipped models from the public cohorts: `python -m arcuate.store.shipped`."""

import sys
from dataclasses import replace

from arcuate.cohort.datasets import dataset
from arcuate.forecast.validation import forecast_model
from arcuate.learn.problem import prepare
from arcuate.learn.training import fit_model
from arcuate.model import Model
from arcuate.request import Request
from arcuate.store.format import save
from arcuate.store.library import FORECAST_MODEL, IOP_MODEL, SHIPPED


def iop_model() -> Model:
    # GRAPE's other measures are left out: few clinics have Octopus G1 fields or its two-way diagnosis.
    request = Request(task="iop-reduction", features=("iop", "age", "sex", "cct", "rnfl"), repeats=5)
    model = fit_model(prepare(dataset("grape"), request), IOP_MODEL)
    about = (
        "GRAPE does not record treatment, and its mean IOP fell by only 0.6 mmHg, so most of a predicted fall is a "
        "high reading drifting back toward the average. Its patients are young (mean age 41.5) and from one hospital."
    )
    return replace(model, scores=None).with_card(notes=(*model.card.notes, about))


def md_model() -> Model:
    notes = (
        "It forecasts what follows if care continues as usual. UWHVF is a clinic under care and records no IOP, "
        "so the forecast cannot reassure about an untreated eye or a high pressure.",
        "It was fitted on the mean total deviation of 24-2 fields, which is near to a Humphrey's MD but not the same.",
    )
    md, psd = forecast_model(dataset("uwhvf"), FORECAST_MODEL, None).heads
    pressure = forecast_model(dataset("grape"), FORECAST_MODEL, None)
    usual = "GRAPE records no treatment. A high pressure fell there under care: it will not fall by itself."
    return Model.of_heads([md.with_card(notes=notes), psd, pressure.with_card(notes=(usual,))])


if __name__ == "__main__":
    for build in (iop_model, md_model):
        built = build()
        save(built, SHIPPED / built.card.id)
        print(f"{built.card.name}: {built.card.verdict}", file=sys.stderr)
