"""The forecast within a run: which step waits for which, and when each will end."""
