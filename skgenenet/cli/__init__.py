"""The `skgenenet` command."""

from skgenenet.cli.entry import main

__all__ = ["main"]
