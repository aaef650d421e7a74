"""Calendars, dependencies, and the scheduled runs that cases are matched to."""
