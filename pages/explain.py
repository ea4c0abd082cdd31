import streamlit as st

from arcuate.present import wording
from arcuate.present.widgets import explaining
from arcuate.present.widgets.cards import choose_model
from arcuate.present.widgets.display import warn
from arcuate.present.widgets.workspace import require_cohort

st.title("Explain")
cohort = require_cohort()
model = choose_model(lambda card: card.kind != "forecast", "There is no model to explain yet.")
warn(*wording.cautions(model.card))

shap, lofo = st.tabs(
    ["SHAP: what the model uses", "LOFO: what it cannot do without"], key="explain-tab", on_change="rerun"
)
if shap.open:
    with shap:
        explaining.shap_values(model, cohort)
if lofo.open:
    with lofo:
        explaining.lofo(model, cohort)
