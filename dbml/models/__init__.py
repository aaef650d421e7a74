"""Remaining-time models: training, the registry, scoring and backtests."""
