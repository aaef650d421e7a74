"""Getting logs into the database: files, in-memory tables and live tables."""
