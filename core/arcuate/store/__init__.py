"""Saved models and background jobs."""
