"""Reads the exports and tables of known systems. Each system is one file in systems/."""
