"""Looking after an installation: the scheduler, retention, checks, grants and the in-database job."""
