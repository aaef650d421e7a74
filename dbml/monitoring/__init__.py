"""The tick, and what it tells people."""
