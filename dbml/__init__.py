"""Says when each job chain will finish, how sure that is, and what looks wrong."""
