"""The commands for images."""

import typer

commands = typer.Typer()
