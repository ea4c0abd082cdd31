import streamlit as st

from arcuate.present import wording
from arcuate.present.widgets import clinic, site_rules
from arcuate.present.widgets.display import refusals

st.title("Clinic")
views = {
    "Worklist": clinic.worklist,
    "Audit trail": clinic.trail,
    "Monitoring": clinic.monitoring,
    "Site rules": site_rules.edit,
}
for tab, view in zip(st.tabs(list(views), key="clinic-tab", on_change="rerun"), views.values(), strict=True):
    if tab.open:
        with tab, refusals():
            view()
st.caption(wording.DISCLAIMER)
