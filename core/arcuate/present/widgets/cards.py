"""Choose a model, and show its card."""

from collections.abc import Callable, Sequence

import streamlit as st

from arcuate import api
from arcuate.card import Card
from arcuate.model import Model
from arcuate.present import tables, wording
from arcuate.present.widgets.display import caption, plain, refuse, warn
from arcuate.present.widgets.workspace import workspace
from arcuate.store.library import is_shipped


def labels(cards: Sequence[Card]) -> dict[str, str]:
    """Each model's name in a list, by id."""
    return {card.id: f"{card.name} [{'shipped' if is_shipped(card.id) else card.id[-6:]}]" for card in cards}


def choose_model(suits: Callable[[Card], bool], otherwise: str) -> Model:
    """The choice follows the user from page to page. With no model to choose, the page ends here."""
    names = labels(sorted(filter(suits, api.list_models()), key=lambda card: is_shipped(card.id)))
    if not names:
        st.info(otherwise)
        st.page_link("pages/train.py", label="Train a model", icon=":material/arrow_forward:")
        st.stop()
    space = workspace()
    st.session_state["model"] = space.model_id if space.model_id in names else next(iter(names))

    def chosen() -> None:
        space.model_id = st.session_state["model"]

    model_id = st.selectbox("Model", names, format_func=names.__getitem__, key="model", on_change=chosen)
    try:
        return api.load_model(model_id)
    except api.InputError as error:
        refuse(error)
        st.stop()


def choose_outcome(model: Model) -> Model:
    """The model of one outcome. Asks only when there are several."""
    heads = {head.card.outcome.label: head for head in model.heads}
    return heads[st.selectbox("Outcome", heads)] if len(heads) > 1 else model


def to_images_page(why: str) -> None:
    st.info(why)
    st.page_link("pages/images.py", label="Go to Images", icon=":material/arrow_forward:")


def show_card(card: Card) -> None:
    if card.useful:
        st.success(plain(card.verdict))
    warn(*wording.cautions(card))
    for head in (card, *card.further):
        if card.further:
            st.markdown(plain(f"{head.outcome.label}: {head.verdict}"))
        st.dataframe((tables.baselines_table if card.images else tables.metrics_table)(head), hide_index=True)
    events = "" if card.cohort.events is None else f" ({card.cohort.events:,} with the outcome)"
    caption(
        f"{card.validation}, on {card.cohort.eyes:,} {card.example}s{events} of {card.cohort.patients:,} patients.",
        "Brackets hold 90% intervals. The baselines ran on the same folds.",
    )
    if card.splits:
        st.dataframe(tables.splits_table(card), hide_index=True)
        caption("As the papers report: the mean over networks, and the range that holds 90% of them.")
    if card.score_summary:
        titles = {"count": "Held-out examples", "score": "Mean prediction", "outcome": "Mean outcome"}
        st.dataframe([{titles[name]: value for name, value in group} for group in card.score_summary], hide_index=True)
    lines = [*wording.inputs(card), *card.notes, *card.checks]
    if card.images:
        others = list(card.metrics.items())[1:]
        lines[2:2] = [f"{wording.metric_title(card, name)}: {wording.metric_value(name, one)}." for name, one in others]
    if card.cutoffs:
        lines.append(
            f"Cut-offs: {card.cutoffs.low:.3f} and {card.cutoffs.high:.3f}. {wording.promise(card, card.cutoffs)}"
        )
    if card.cohort.source:
        lines.append(
            f"Data: {card.cohort.source}." + (f" Licence: {card.cohort.licence}." if card.cohort.licence else "")
        )
    lines.append(f"{card.method}. Trained on {card.device.upper()} with seed {card.request.seed}. Id {card.id}.")
    st.markdown("\n".join(f"- {plain(line)}" for line in lines))
