import pandas as pd
import streamlit as st

from arcuate import api
from arcuate.present import tables, wording
from arcuate.present.figures import importance
from arcuate.present.widgets.cards import choose_model, labels, show_card
from arcuate.present.widgets.display import caption, chart, plain, refusals, warn
from arcuate.present.widgets.workspace import workspace
from arcuate.store import library
from arcuate.store.archive import why_not_exported

st.title("Models")
cards, broken = library.survey()
st.dataframe(tables.models_table(cards), hide_index=True)
warn(*broken.values())

showing, comparing, importing = st.tabs(["Card", "Compare", "Import"], key="models-tab")
with comparing:
    names = labels(cards)
    chosen = st.multiselect("Models to compare", names, format_func=names.__getitem__)
    for outcome, group in tables.by_outcome(card for card in cards if card.id in chosen).items():
        st.subheader(plain(outcome))
        st.dataframe(tables.comparison_table(group, names), hide_index=True)
        headlines = pd.DataFrame(next(iter(card.metrics.values())).model_dump() for card in group)
        title = wording.metric_title(group[0], next(iter(group[0].metrics)))
        chart(importance.intervals([names[card.id] for card in group], headlines, title), f"compare-{group[0].id}")
    caption("Each figure comes from the model's own cohort. Across cohorts, the patients differ as well as the models.")

with importing, refusals():
    file = st.file_uploader("A zip file from Export")
    if file and st.button("Import", type="primary"):
        imported = api.import_model(file.getvalue(), file.name)
        workspace().model_id = imported.card.id
        st.session_state["imported"] = imported.card.name
        st.rerun()
    if name := st.session_state.pop("imported", None):
        st.success(plain(f"Imported {name}."))

with showing:
    model = choose_model(lambda card: True, "")
    with st.container(horizontal=True), refusals():
        st.download_button(
            "Export",
            lambda: api.export_model(model),
            f"{model.card.id}.zip",
            icon=":material/download:",
            disabled=bool(why_not_exported(model.card)),
        )
        if library.is_private(model.card.id) and st.button("Share with everyone here", icon=":material/group:"):
            api.share_model(model.card.id)
            st.rerun()
        with st.popover(
            "Delete",
            icon=":material/delete:",
            disabled=library.is_shipped(model.card.id),
            key=f"delete-{model.card.id}",
        ):
            if st.button("Delete it and its cut-offs for good", type="primary"):
                api.delete_model(model.card.id)
                st.rerun()
    if reason := why_not_exported(model.card):
        caption(reason)
    caption(
        "Only you can see this model." if library.is_private(model.card.id) else "Everyone here can use this model."
    )
    show_card(model.card)
