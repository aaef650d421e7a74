"""Follows tables that keep changing, in this database or another."""
