"""The page table."""

import streamlit as st

from arcuate.present.widgets.workspace import MIDDLEWARE


def main() -> None:
    st.set_page_config(page_title="Arcuate", layout="wide", initial_sidebar_state=200)
    st.navigation(
        {
            "For clinicians": [
                st.Page("pages/patient.py", title="Patient", icon=":material/visibility:", default=True)
            ],
            "For researchers": [
                st.Page("pages/cohort.py", title="Cohort", icon=":material/groups:"),
                st.Page("pages/train.py", title="Train", icon=":material/model_training:"),
                st.Page("pages/explain.py", title="Explain", icon=":material/insights:"),
                st.Page("pages/thresholds.py", title="Thresholds", icon=":material/tune:"),
                st.Page("pages/models.py", title="Models", icon=":material/inventory_2:"),
            ],
        }
    ).run()


app = st.App(main, middleware=MIDDLEWARE)
