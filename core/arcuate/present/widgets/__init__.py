"""Streamlit pieces that the pages are built from. Nothing else in the library imports Streamlit."""
