"""OpenLineage: what is kept of an event, the inbox of received ones, and the dependencies that datasets give."""
