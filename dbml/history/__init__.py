"""What the log says has happened: refreshed cases and steps, exclusions, and the profile of what is usual."""
