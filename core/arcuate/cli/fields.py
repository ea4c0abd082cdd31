"""The commands for visual fields."""

import typer

commands = typer.Typer()
