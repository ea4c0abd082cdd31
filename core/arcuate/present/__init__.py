"""Figures, wording and shared widgets."""
