"""Thickness maps and disc photographs."""

__all__: list[str] = []
