"""Carries distributions of start and finish times through the graph of scheduled runs."""
