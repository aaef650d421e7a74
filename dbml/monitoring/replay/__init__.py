"""What dbml would have said: real ticks on a scratch database, which is given the log as time passes."""
