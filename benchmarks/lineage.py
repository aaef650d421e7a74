"""How many OpenLineage events a second a real `dbml serve` acknowledges, beside a `dbml run` that ticks.

python -m benchmarks.lineage [--events 30000] [--seconds 60] [--database sqlite]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import count, islice

import numpy as np

from benchmarks import harness
from benchmarks.api import server
from dbml.database.connection import Database
from dbml.sources.lineage.inbox import Inbox
from dbml.web.guard import LINEAGE_PATH
from dbml.web.server import LINEAGE_TOKEN_VARIABLE
from tests.support.lineage import TOKEN, run
from tests.support.logs import select

SENDERS, PROCESSES, STEPS = 16, 50, 10
EVENTS_A_NIGHT = PROCESSES * (STEPS + 1) * 2
MOST_CATCH_UP_SECONDS = 120
# Facets that dbml does not keep bring an event to 4 kB.
QUERY = "select amount from orders union all " * 100


def events(total: int) -> Iterator[bytes]:
    since = datetime.now(UTC) - timedelta(days=total // EVENTS_A_NIGHT + 2)
    for night in count(1):
        for process in (f"chain_{number}" for number in range(PROCESSES)):
            own = run(process, 0, STEPS, night, since=since)
            for step in range(STEPS):
                tables = {"reads": [f"{process}_{step}"], "writes": [f"{process}_{step + 1}"]}
                own[-1:-1] = run(f"{process}.{step}", step, step + 1, night, parent=process, since=since, **tables)
            for event in own:
                event["job"]["facets"] = {"sql": {"query": QUERY}}
                yield json.dumps(event).encode()


def send(port: int, bodies: list[bytes], until: float) -> list[tuple[int, float]]:
    """Each answer's status and seconds."""
    answers, headers = [], {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        for body in bodies:
            if (started := time.monotonic()) > until:
                break
            connection.request("POST", LINEAGE_PATH, body, headers)
            (answer := connection.getresponse()).read()
            answers.append((answer.status, time.monotonic() - started))
    return answers


def measure(url: str, total: int, most_seconds: float) -> str:
    bodies = list(islice(events(total), total))
    ticking = [sys.executable, "-m", "dbml", "run", "--every", "5s", "--db", url]
    with server(url) as port, subprocess.Popen(ticking) as ticks, Database(url) as database, Inbox(database) as inbox:
        try:
            started = time.monotonic()
            with ThreadPoolExecutor(SENDERS) as senders:
                shares = senders.map(lambda n: send(port, bodies[n::SENDERS], started + most_seconds), range(SENDERS))
                statuses, waits = zip(*(answer for share in shares for answer in share), strict=True)
            sent = time.monotonic()
            while inbox.count() and time.monotonic() < sent + MOST_CATCH_UP_SECONDS:
                time.sleep(0.2)
            caught_up = time.monotonic()
        finally:
            ticks.terminate()
        ((stored,),) = select(database, "select count(*) from dbml_events")
        ((ticked,),) = select(database, "select last_success_at from dbml_health where job = 'score'")
    return (
        f"{statuses.count(200) / (sent - started):,.0f} events a second, answers {dict(Counter(statuses))}, 99% within "
        f"{np.quantile(waits, 0.99):.3f} s; {stored:,} in the log {caught_up - sent:.1f} s later; last tick {ticked}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=30_000)
    parser.add_argument("--seconds", type=float, default=60, help="stop sending after this long")
    parser.add_argument("--database", choices=harness.DIALECTS)
    options = parser.parse_args()
    os.environ[LINEAGE_TOKEN_VARIABLE] = TOKEN
    for dialect in [options.database] if options.database else harness.DIALECTS:
        with harness.throwaway_database(dialect) as url:
            print(f"{dialect}: {measure(url, options.events, options.seconds)}")


if __name__ == "__main__":
    main()
