"""Refit the forecaster on the loaded cohort."""

from functools import partial

import streamlit as st

from arcuate import api
from arcuate.cohort.cohort import Cohort
from arcuate.present import tables, wording
from arcuate.present.widgets import background
from arcuate.present.widgets.display import caption, plain, warn


def refit(cohort: Cohort) -> None:
    caption(
        "Each of MD, PSD, IOP, VFI and RNFL that this cohort follows over time is refitted, starting from the shipped",
        "forecaster, and compared with it on patients that the refit has not seen.",
    )
    model = background.on_request("refit", "Refit the forecaster", "Refitting", partial(api.refit, cohort))
    if model is None:
        return
    warn(*wording.cautions(model.card))
    for head in model.heads:
        st.markdown(plain(wording.channel(head.card, model.card)))
        if head.card.id == model.card.id:
            st.dataframe(tables.metrics_table(head.card), hide_index=True)
    caption("To use it, choose it under Models on the Patient page, or on the Clinic page.")
