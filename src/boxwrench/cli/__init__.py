"""The command line: it parses, calls the library and prints."""

from boxwrench.cli.app import main

__all__ = ["main"]
