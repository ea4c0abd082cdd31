"""Show text and figures. Streamlit reads text as Markdown, so all that may hold a user's words passes through here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from arcuate.errors import InputError


def plain(text: object) -> str:
    """Markdown that shows `text` as it is."""
    # Addresses, :shortcodes: and arrows are found after escapes are resolved; an invisible joiner breaks them up.
    joined = re.sub(r"(:(?=\S)|@|(?<=www)\.|-(?=[->]))", "\\1\u2060", str(text), flags=re.IGNORECASE)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined).replace("\n", "  \n")


def caption(*sentences: str) -> None:
    st.caption(plain(" ".join(sentences)))


def warn(*sentences: str) -> None:
    if text := "\n".join(filter(None, sentences)):
        st.warning(plain(text), icon=":material/warning:")


def refuse(message: object) -> None:
    st.error(plain(message), icon=":material/block:")


@contextmanager
def refusals() -> Iterator[None]:
    """Show refused input as a message, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        refuse(error)


def roomy(key: str) -> DeltaGenerator:
    """A container whose columns stack on a tablet, where they would cut off a table or crush a plot."""
    st.html(f"<style>.st-key-{key} > div > .stHorizontalBlock > .stColumn {{min-width: min(24rem, 100%)}}</style>")
    return st.container(key=key)


def chart(figure: go.Figure, key: str) -> None:
    buttons = [["toImage", "zoom2d", "resetScale2d"]]
    st.plotly_chart(figure, key=key, config={"displaylogo": False, "modeBarButtons": buttons})
