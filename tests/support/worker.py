"""A worker in a process of its own, which sends itself a signal in the middle of its first batch.

Run as `python -m tests.support.worker URL NOW_MS SIGNAL`. It says when it is ready, and starts at a line of input.
"""

import os
import signal
import sys
from datetime import timedelta

from dbml import times
from dbml.database.connection import Database
from dbml.monitoring import batches
from dbml.monitoring.workers import Worker

if __name__ == "__main__":
    url, now_ms, signal_name = sys.argv[1:]
    times.now_ms = lambda: int(now_ms)
    batches.read_estimates = lambda _: os.kill(os.getpid(), getattr(signal, signal_name))
    worker = Worker(Database(url), timedelta(minutes=1))
    worker.check_in()
    os.write(sys.stdout.fileno(), b"ready\n")
    input()
    worker.take_part()
