import streamlit as st

from arcuate import api
from arcuate.decide.cutoffs import Ledger
from arcuate.present.figures import cutoffs, diagnostics
from arcuate.present.widgets import background, refitting, training_form
from arcuate.present.widgets.cards import show_card
from arcuate.present.widgets.display import chart, plain
from arcuate.present.widgets.workspace import require_cohort, workspace
from arcuate.progress import Progress

st.title("Train")
cohort, space = require_cohort(), workspace()
if (
    st.segmented_control(
        "What", ["A model", "The forecaster"], default="A model", required=True, label_visibility="collapsed"
    )
    != "A model"
):
    refitting.refit(cohort)
    st.stop()
request = training_form.choose_request(cohort)


def train(progress: Progress) -> api.Model:
    assert request is not None
    model = api.train(cohort, **request.model_dump(), progress=progress)
    space.model_id = model.card.id
    return model


if st.button("Train", type="primary", disabled=request is None or background.running("train")):
    background.start("train", "Training and cross-validating", train)

if model := background.follow("train"):
    st.subheader(plain(model.card.name))
    show_card(model.card)
    with st.container(horizontal=True):
        st.page_link("pages/evaluate.py", label="See what it is worth", icon=":material/arrow_forward:")
        st.page_link("pages/explain.py", label="See what drives it", icon=":material/arrow_forward:")
        if model.card.cutoffs:
            st.page_link("pages/thresholds.py", label="Set its cut-offs", icon=":material/arrow_forward:")
    if model.card.cutoffs:
        chart(cutoffs.score_histogram(Ledger.of(model), model.card, model.card.cutoffs), "scores")
    else:
        chart(diagnostics.predicted_against_observed(model.scores, model.card), "scores")
