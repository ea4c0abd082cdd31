"""Plotly figures. Large data is aggregated before it is drawn."""
