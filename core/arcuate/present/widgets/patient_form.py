"""The Patient page's form. It asks for what the chosen models read, as the variable table describes it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from arcuate import api
from arcuate.card import Card
from arcuate.cohort.cohort import Cohort
from arcuate.cohort.entry import FormValue, example_eye, one_eye
from arcuate.cohort.variables import VARIABLES, variable
from arcuate.cohort.visits import SERIES, source_of
from arcuate.present.widgets.cards import labels
from arcuate.present.widgets.display import plain
from arcuate.store.library import FORECAST_MODEL, IOP_MODEL

_ALWAYS_BY_VISIT = ("iop", "md", "treated")
_YES_NO = {"yes": 1.0, "no": 0.0}


def choose_models() -> list[Card]:
    """The IOP model, the forecaster, then any others that the user picks. The defaults are always the shipped ones."""
    cards = {card.id: card for card in api.list_models()}
    names = labels(list(cards.values()))
    pressure = [key for key, card in cards.items() if card.request.task == "iop-reduction"]
    others = [
        key for key, card in cards.items() if key not in pressure and card.request.task not in ("forecast", "screening")
    ]
    shared: dict[str, Any] = {"format_func": names.__getitem__, "persist_state": "session"}
    with st.popover("Models", icon=":material/tune:"):
        first = st.selectbox("IOP model", pressure, pressure.index(IOP_MODEL), key="iop-model", **shared)
        more = st.multiselect("Your progression, diagnosis and other models", others, key="more-models", **shared)
    return [cards[key] for key in (first, FORECAST_MODEL, *more)]


def _reset(example: bool) -> None:
    form, visits = example_eye()
    blank = visits.iloc[:0].reindex(range(3))
    st.session_state["patient"] = {
        "serial": st.session_state.get("patient", {}).get("serial", 0) + 1,  # new keys make new, empty widgets
        "example": example,
        "form": form if example else {},
        "visits": visits if example else blank,
    }


def new_patient_button() -> None:
    if "patient" not in st.session_state:
        _reset(example=False)
    st.button("New patient", on_click=_reset, args=(False,), icon=":material/restart_alt:")


def example_button() -> None:
    st.button("Load an example", on_click=_reset, args=(True,), icon=":material/science:")


def enter_eye(cards: Sequence[Card]) -> Cohort | None:
    """The eye as entered, or None while the form is empty. Raises InputError for what is impossible."""
    patient = st.session_state["patient"]
    if patient["example"]:
        st.warning(
            "Example: a simulated patient. Press **New patient** before you enter a real one.",
            icon=":material/science:",
        )
    inputs = {entry.name: entry for card in cards for entry in card.inputs if entry.selected}
    series = {source_of(name) for name in inputs if source_of(name) != name}
    by_visit = [*_ALWAYS_BY_VISIT, *(name for name in SERIES if name in series and name not in _ALWAYS_BY_VISIT)]
    order = {name: rank for rank, name in enumerate(VARIABLES)}
    once = sorted(
        (name for name in inputs if source_of(name) not in by_visit), key=lambda name: order.get(name, len(order))
    )

    left, right = st.columns([4, 5], gap="medium")
    form = {}
    for start in range(0, len(once), 2):
        for column, name in zip(left.columns(2, vertical_alignment="bottom"), once[start : start + 2], strict=False):
            with column:
                form[name] = field(name, inputs[name].levels)
    with right:
        st.caption("Visits, one row each. MD is negative when the field is damaged.")
        visits = _visits(by_visit, patient)
    if visits.isna().all(axis=None) and all(value is None for value in form.values()):
        return None
    return one_eye(form, visits, simulated=patient["example"])


def field(name: str, levels: Sequence[str] = (), prefix: str = "") -> FormValue:
    """One value of this patient's: empty at first, kept across pages, and cleared for a new patient."""
    patient, declared = st.session_state["patient"], variable(name)
    key, kept = f"patient-{patient['serial']}-{prefix}{name}", patient["form"].get(prefix + name)
    label = declared.title if name in VARIABLES else plain(name)
    label = "Age at the last visit (years)" if prefix + name == "age" else label
    options: list[Any] = list(_YES_NO.values() if declared.kind == "flag" else declared.spellings or levels)
    if key not in st.session_state:
        st.session_state[key] = kept if not options or kept in options else None
    words: dict[Any, str] = {value: word for word, value in _YES_NO.items()}
    value: FormValue
    if options:
        value = st.selectbox(label, options, None, lambda option: words.get(option, option), key=key, placeholder="")
    else:
        value = st.number_input(label, value=None, step=declared.step, format="%g", key=key)
    patient["form"][prefix + name] = value
    return value


def _visits(names: list[str], patient: dict[str, Any]) -> pd.DataFrame:
    key = f"visits-{patient['serial']}-{'-'.join(names)}"
    if key not in st.session_state:  # the editor reports changes to the table it began with, so that must hold still
        patient["begun"] = patient["visits"].reset_index(drop=True)
    begun = patient["begun"]
    columns: dict[str, Any] = {name: st.column_config.NumberColumn(variable(name).title) for name in names}
    columns["date"] = st.column_config.DateColumn("Visit date", format="D MMM YYYY")
    columns["treated"] = st.column_config.SelectboxColumn(variable("treated").label, options=list(_YES_NO))
    edited = st.data_editor(
        begun.assign(treated=begun["treated"].map({value: word for word, value in _YES_NO.items()}).astype("str")),
        column_order=["date", *names],
        column_config=columns,
        num_rows="dynamic",
        hide_index=True,
        placeholder="",
        key=key,
    )
    patient["visits"] = edited.assign(treated=edited["treated"].map(_YES_NO).astype(float))
    return patient["visits"][["date", *names]]
