"""Tasks, networks, validation and metrics."""
