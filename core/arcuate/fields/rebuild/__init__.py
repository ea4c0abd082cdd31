"""Fit the tables in data/fields from public data: `python -m arcuate.fields.rebuild`, with ARCUATE_DATA set."""
