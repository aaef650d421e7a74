"""Lets `python -m dbml` stand in for the command."""

from dbml.cli.app import main

main()
