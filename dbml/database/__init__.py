"""Connections, the schema, and the runner of the SQL files."""
