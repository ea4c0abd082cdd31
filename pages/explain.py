import streamlit as st

from arcuate.present import wording
from arcuate.present.widgets import explaining, loading
from arcuate.present.widgets.cards import choose_model, to_images_page
from arcuate.present.widgets.display import warn
from arcuate.present.widgets.workspace import require_cohort

st.title("Explain")
model = choose_model(lambda card: card.kind != "forecast", "There is no model to explain yet.")
if model.card.images:
    to_images_page("This model reads images. Its heatmaps are on the Images page.")
    st.stop()
cohort = require_cohort()
warn(*wording.cautions(model.card))

shap, lofo = st.tabs(
    ["SHAP: what the model uses", "LOFO: what it cannot do without"], key="explain-tab", on_change="rerun"
)
if shap.open and loading.fits(model, cohort):
    with shap:
        explaining.shap_values(model, cohort)
if lofo.open:
    with lofo:
        explaining.lofo(model, cohort)
