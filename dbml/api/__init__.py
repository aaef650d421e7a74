"""The front door from Python, and the one layer that reads the report views."""
