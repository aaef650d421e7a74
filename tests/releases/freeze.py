"""Freezes what this version stores, for every later version to open: `python -m tests.releases.freeze FOLDER`.

Run it once, at a release, on a new folder that holds a dbml.toml with every setting. The log is simulated.
"""

import json
import lzma
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from dbml import times
from dbml.alerts.stage import alert
from dbml.database.connection import Database
from dbml.database.schema import migrate
from dbml.drift.checking import check_drift
from dbml.errors import DbmlError
from dbml.models.management import promote
from dbml.models.training import train
from dbml.monitoring.anomalies.overrides import override_cases, override_regime
from dbml.monitoring.tick import score
from dbml.risk import scoring as risk_scoring
from dbml.risk import training as risk_training
from dbml.settings import read_settings
from dbml.simulation.history import Simulation
from dbml.simulation.telemetry import Telemetry
from dbml.sources.live.attach import attach
from dbml.sources.live.definition import AttachOptions
from dbml.sources.live.sync import sync
from dbml.sources.load import load_table
from dbml.sources.options import LoadOptions
from dbml.structure.counts import count_traces
from dbml.structure.training import train_next_steps
from tests.support import postgres
from tests.support.logs import execute, select
from tests.support.webhooks import webhook

DATABASES = "databases.json.xz"
ESTATE = Simulation(seed=3, chain_count=14, days=9, most_steps=4, most_parents=1, fault_rate=0.15, faults_from_day=7)
FLEET = Telemetry(seed=1, entity_count=24, days=50, every=timedelta(hours=12), start=ESTATE.end - timedelta(days=51))
RISKS = """
    select entity, kind, probability, kind_probability from dbml_incident_risk
    union all
    select process || '/' || coalesce(activity, ''), kind, probability, kind_probability from dbml_failure_risk
    order by 1, 2
"""
NEXT_STEPS = "select process, case_id, activity, probability from dbml_next_steps order by 1, 2, 3"
PREDICTIONS = """
    select process, case_id, model_id, remaining_seconds, remaining_low_seconds, remaining_high_seconds
    from dbml_predictions order by process, case_id
"""
ANSWERS = {"predictions": PREDICTIONS, "risks": RISKS, "next_steps": NEXT_STEPS}


def settings_for(folder, dialect):
    settings = read_settings(folder / "dbml.toml")
    return settings.model_copy(update={"schema_name": None}) if dialect == "sqlite" else settings


def busiest_moment():
    runs = ESTATE.truth().dropna(subset="ended_at")
    runs = runs[runs["started_at"] > ESTATE.end - timedelta(days=1)]
    middles = runs["started_at"] + (runs["ended_at"] - runs["started_at"]) / 2
    busiest = max(middles, key=lambda moment: ((runs["started_at"] < moment) & (moment < runs["ended_at"])).sum())
    return busiest.floor("s").to_pydatetime()


def flaky_exports():
    """Past runs with no closing rows: some carry on after a failed step, and some stop at one."""
    rows = []
    for hour in range(160):
        start = ESTATE.start + timedelta(hours=hour)
        for number, step in enumerate(("pull", "check", "push")):
            has_failed = step == "check" and hour % 10 < 3
            times_of_step = [(start + timedelta(minutes=10 * number + minute)).isoformat() for minute in (0, 9)]
            outcome = ("failed", f"E{hour % 2}") if has_failed else ("success", None)
            rows.append(("exports", f"e{hour}", step, *times_of_step, *outcome))
            if has_failed and hour % 20 == 0:
                break
    names = ("process", "case_id", "activity", "started_at", "ended_at", "status", "error_code")
    return pa.table(dict(zip(names, zip(*rows, strict=True), strict=True)))


def add_sources(database, until):
    load_table(database, ESTATE.events(until=until), "estate")
    load_table(database, ESTATE.schedules(), "schedules", LoadOptions(kind="schedules"))
    load_table(database, ESTATE.dependencies(), "dependencies", LoadOptions(kind="dependencies"))
    load_table(database, pa.table({"holiday_date": ["2024-01-06"]}), "holidays", LoadOptions(kind="holidays"))
    load_table(database, flaky_exports(), "exports", LoadOptions(closed=True))
    for kind in ("entities", "signals", "incidents", "measures"):
        load_table(database, getattr(FLEET, kind)(), kind, LoadOptions(kind=kind))
    execute(
        database,
        "create table job_log (id integer primary key, run text, step text, seen text, status text)",
        """insert into job_log values
            (1, 'a', 'copy', '2024-01-07 01:00:00', 'start'), (2, 'a', 'copy', '2024-01-07 01:10:00', 'KO'),
            (3, 'a', 'copy', '2024-01-07 01:30:00', 'start'), (4, 'a', 'copy', '2024-01-07 01:50:00', 'complete'),
            (5, 'a', 'verify', '2024-01-07 02:00:00', 'complete'), (6, 'b', 'copy', 'unknown', 'start')""",
        "create table readings (id integer primary key, entity text, occurred_at text, voltage double precision)",
        """insert into readings values
            (1, 'spare', '2024-01-07 01:00:00', 229.5), (2, 'spare', '2024-01-07 13:00:00', 231)""",
    )
    columns = {"case_id": "run", "activity": "step", "occurred_at": "seen", "event_type": "status"}
    attach(database, "backups", AttachOptions(table="job_log", columns=columns, process="backup", timezone="UTC"))
    attach(database, "meters", AttachOptions(table="readings", kind="measures", timezone="UTC"))


def fill(database, now):
    migrate(database)
    last_tick = now - timedelta(minutes=2)
    add_sources(database, last_tick)
    override_cases(database, "backup", ["a"], "keep")
    override_regime(database, "backup", ESTATE.start)
    promote(database, train(database, now - timedelta(days=2), most_moments=600).model_id)
    train_next_steps(database, now - timedelta(days=2))
    for training in risk_training.train_all(database, now - timedelta(days=1), tune=False):
        promote(database, training.model_id)
    check_drift(database)
    for minutes in (1450, 1440, 60, 10, 2):
        moment = now - timedelta(minutes=minutes)
        score(database, moment)
        alert_one_target_of_two(database, moment)
    risk_scoring.score(database, last_tick)
    count_traces(database)
    leave_work_queued(database, last_tick, now)


def alert_one_target_of_two(database, now):
    with webhook() as up, webhook() as down, patch.dict(os.environ, DBML_ALERT_URL=f"{up.url} {down.url}"):
        down.refuses = lambda _: True
        with suppress(DbmlError):
            alert(database, times.to_ms(now))


def leave_work_queued(database, since, until):
    """Cases that no tick has seen, and one that no refresh has."""
    load_table(database, ESTATE.events(since - timedelta(hours=1), until), "latest")
    execute(database, "insert into job_log values (8, 'q', 'verify', '2024-01-08 01:00:00', 'complete')")
    sync(database)


def answers(database, now, names=tuple(ANSWERS)):
    """What the stored models say at the next tick."""
    score(database, now)
    if "risks" in names:
        risk_scoring.score(database, now)
    return {name: [list(row) for row in select(database, ANSWERS[name])] for name in names}


def freeze(folder, url, dump):
    """Return the dump of a used database, and what its next tick answers."""
    now = busiest_moment()
    dialect = Database(url).dialect
    with Database(url, settings_for(folder, dialect)) as database:
        fill(database, now)
        return {"dump": dump(), "next_tick_at": now.isoformat(), **answers(database, now)}


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        # In PostgreSQL's lower case, the model's bytes compress to one copy.
        return re.sub(r"X'[0-9A-F]+'", lambda blob: blob[0].lower(), "\n".join(connection.iterdump()))


def dump_postgresql(url):
    command = [postgres.find_binaries() / "pg_dump", "--no-owner", postgres.libpq_url(url)]
    # Older releases of psql do not know \restrict.
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", subprocess.check_output(command, text=True))


def main(folder):
    if (folder / DATABASES).exists():
        sys.exit(f"{folder} is frozen already. A release's files never change.")
    with tempfile.TemporaryDirectory() as scratch, postgres.throwaway_server(postgres.NO_DURABILITY) as server:
        path, url = Path(scratch, "dbml.db"), server.create_database("release")
        frozen = {
            "sqlite": freeze(folder, f"sqlite:///{path}", lambda: dump_sqlite(path)),
            "postgresql": freeze(folder, url, lambda: dump_postgresql(url)),
        }
    (folder / DATABASES).write_bytes(lzma.compress(json.dumps(frozen).encode(), preset=9 | lzma.PRESET_EXTREME))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
