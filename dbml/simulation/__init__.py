"""Simulated job chains with a known truth, for the demo, tests and benchmarks. Start at `history.Simulation`."""
