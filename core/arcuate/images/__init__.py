"""Thickness maps and disc photographs."""
