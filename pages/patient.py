import streamlit as st

from arcuate import api
from arcuate.present import wording
from arcuate.present.widgets import patient_answers, patient_form
from arcuate.present.widgets.display import refusals

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.title("Patient")
    patient_form.buttons()
    cards = patient_form.choose_models()

with refusals():
    eye = patient_form.enter_eye(cards)
    if eye is None:
        st.info(
            "Enter one eye's IOP and MD at one or more visits. Leave empty what you do not know. Nothing is stored."
        )
    else:
        models = [head for card in cards for head in api.load_model(card.id).heads]
        for start in range(0, len(models), 2):
            for column, model in zip(st.columns(2), models[start : start + 2], strict=False):
                with column.container(border=True, height="stretch"), refusals():
                    patient_answers.panel(model, eye)

st.caption(wording.DISCLAIMER)
patient_answers.warm_up()
