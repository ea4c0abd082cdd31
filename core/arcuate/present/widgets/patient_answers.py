"""The Patient page's panels: the answer first, then what qualifies it, then why."""

import numpy as np
import streamlit as st

from arcuate import api
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.entry import example_eye, one_eye
from arcuate.cohort.variables import variable
from arcuate.cohort.visits import eye_table
from arcuate.forecast.series import Series
from arcuate.model import Model
from arcuate.present import wording
from arcuate.present.figures import forecast, importance
from arcuate.present.widgets import patient_form
from arcuate.present.widgets.display import caption, chart, plain, refusals, warn
from arcuate.store.library import IOP_MODEL

_YEARS = np.arange(0, 5.25, 0.5).tolist()


def follow_up() -> None:
    with st.container(horizontal=True):
        patient_form.example_button()
        cards = patient_form.choose_models()
    eye = patient_form.enter_eye(cards)
    if eye is None:
        st.info(
            "Enter one eye's IOP and MD at one or more visits. Leave empty what you do not know. Nothing is stored."
        )
        return
    models = [head for card in cards for head in api.load_model(card.id).heads]
    for start in range(0, len(models), 2):
        for column, model in zip(st.columns(2), models[start : start + 2], strict=False):
            with column.container(border=True, height="stretch"), refusals():
                _panel(model, eye)


def _panel(model: Model, eye: Cohort) -> None:
    card = model.card
    pressure = (card.request.task, card.kind) == ("iop-reduction", "number")
    title = (
        "Progression: MD forecast"
        if card.kind == "forecast"
        else "IOP reduction seen at follow-up"
        if pressure
        else card.title
    )
    st.subheader(plain(title + (" (example)" if eye.simulated else "")))
    needed = "md" if card.kind == "forecast" else card.window.anchor if pressure else ""
    if needed and not eye.has(needed):
        st.info(plain(f"Enter {variable(needed).title} to see this."))
        return
    warn(*wording.cautions(card))
    if card.kind == "forecast":
        _forecast(model, eye)
    else:
        answer = api.predict(model, eye).iloc[0]
        if card.kind == "yes-no":
            _decision(model, answer["probability"], answer["decision"])
        elif pressure:
            _pressure(model, eye, *answer[["prediction", "lower", "upper"]])
        else:
            st.metric(
                plain(card.outcome.label), plain(f"{wording.number(answer['prediction'], 2)} {card.outcome.unit}")
            )
            st.markdown(f"90% interval: **{wording.span(answer['lower'], answer['upper'], 2)}**.")
        warn(answer["note"])
        if not pressure:
            caption(wording.visits_used(card))
    st.markdown("**Why: this eye's SHAP values**" + (", for the MD in 5 years" if card.kind == "forecast" else ""))
    chart(importance.waterfall(api.explanation(model, eye), card), f"waterfall-{card.id}-{card.outcome.name}")
    caption(wording.provenance(card), *card.notes)


def _pressure(model: Model, eye: Cohort, fall: float, lower: float, upper: float) -> None:
    window = model.card.window
    first = eye_table(eye, [window.anchor], window).iloc[0, 0]
    st.metric(f"Later readings, against the first of {first:g} mmHg", wording.pressure_change(fall))
    st.markdown(
        f"90% interval: from **{wording.pressure_change(lower)}** to **{wording.pressure_change(upper)}**. "
        f"That is a mean IOP near {first - fall:.0f} mmHg ({wording.span(first - upper, first - lower, 0)})."
    )
    st.info(
        "This is what was **seen** in similar eyes. It is not a response to treatment, nor the fall this eye needs."
    )


def _forecast(model: Model, eye: Cohort) -> None:
    table = api.forecast(eye, _YEARS, model=model)
    at = table.set_index("years")
    spans = {year: wording.span(*at.loc[year, ["lower", "upper"]]) for year in (1, 2, 5)}
    st.metric("MD in 5 years, if care continues as usual", f"{wording.number(at.loc[5, 'md'])} dB")
    sooner = "; ".join(
        f"in {wording.counted(year, 'year')}, {wording.number(at.loc[year, 'md'])} ({spans[year]})" for year in (1, 2)
    )
    st.markdown(f"90% interval: **{spans[5]} dB**. {sooner.capitalize()}.")
    for slope in Series.of(eye).slopes():
        st.markdown(
            f"So far, a line through this eye's fields changes by **{wording.number(slope, 1, '+')} dB a year**."
        )
    warn(at.loc[5, "note"])
    chart(forecast.fan(eye, table), "fan")


def _decision(model: Model, probability: float, decision: str) -> None:
    left, right = st.columns(2)
    left.metric(plain(f"Chance: {model.card.outcome.label}"), wording.percent(probability))
    right.metric("Decision", decision.capitalize())
    if cutoffs := model.card.cutoffs:
        caption(
            f"Negative below {cutoffs.low:.1%}, positive above {cutoffs.high:.1%}, otherwise referred to you.",
            wording.promise(model.card, cutoffs) if cutoffs.set_by != "hand" else "",
        )


@st.cache_resource(show_spinner=False)
def warm_up() -> None:
    """Load torch and shap once the empty form is on screen, while the clinician types."""
    api.explanation(IOP_MODEL, one_eye(*example_eye()))
