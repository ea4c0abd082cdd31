import streamlit as st

from arcuate import api
from arcuate.decide.cutoffs import default_cutoffs, held_out_scores
from arcuate.present import wording
from arcuate.present.figures import results
from arcuate.present.widgets.cards import choose_model
from arcuate.present.widgets.display import caption, chart, plain, refusals, warn

st.title("Thresholds")
model = choose_model(
    lambda card: card.kind == "yes-no", "Cut-offs need a yes-or-no model, such as progression or diagnosis."
)
card = model.card
warn(*wording.cautions(card.model_copy(update={"cutoffs": None})))

with refusals():
    scores = held_out_scores(model)
    default = default_cutoffs(model)
    saved, keys = card.cutoffs or default, (f"low-{card.id}", f"high-{card.id}")
    for key, value in zip(keys, (saved.low, saved.high), strict=True):
        st.session_state.setdefault(key, value)
    left, right = st.columns(2, gap="large")
    low = left.slider("Negative below", 0.0, 1.0, step=0.005, format="%.3f", key=keys[0])
    high = right.slider("Positive above", 0.0, 1.0, step=0.005, format="%.3f", key=keys[1])

    operation = api.thresholds(model, low, high)
    rates = {
        "Coverage": (operation.coverage, "eyes decided"),
        "Missed cases": (operation.missed, "cases called negative"),
        "NPV": (operation.npv, "negatives right"),
        "PPV": (operation.ppv, "positives right"),
    }
    for column, (title, (rate, meaning)) in zip(st.columns(4, border=True), rates.items(), strict=True):
        column.metric(title, f"{rate.share.value:.1%}" if rate.share else "–")
        interval = f"; 90% interval {rate.share.lower:.0%} to {rate.share.upper:.0%}" if rate.share else ""
        column.caption(f"{rate.count:,} of {rate.total:,} {meaning}{interval}")
    st.info(plain(wording.promise(card, operation.cutoffs)))

    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Save these cut-offs", type="primary", disabled=operation.cutoffs == saved):
            api.thresholds(card.id, low, high, save=True)
            st.rerun()
        reset = dict(zip(keys, (default.low, default.high), strict=True))
        st.button("Back to the default", on_click=st.session_state.update, args=(reset,))
        st.caption("These cut-offs govern the model's predictions." if operation.cutoffs == saved else "Not saved yet.")

    chart(results.score_histogram(scores, card, operation.cutoffs), "scores")
    caption(
        "Eyes between the cut-offs are referred to a clinician. So are eyes outside the training data or without a",
        "needed input, whatever their score.",
        "Limits on cut-offs that you chose by looking at these scores are somewhat hopeful.",
    )
