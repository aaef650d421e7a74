"""A user's database for `attach` to follow: dbml's own, or another."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import text

from dbml.database.connection import Database
from dbml.database.statements import NOW_MARK
from dbml.history.refresh import refresh
from dbml.sources.live.attach import attach
from dbml.sources.live.definition import AttachOptions
from dbml.sources.live.sync import sync
from dbml.times import to_ms
from tests.support.postgres import find_binaries

EXAMPLES = Path(__file__).parents[1] / "examples"
START = datetime(2024, 3, 4, tzinfo=UTC)


def at(minutes):
    """As text, which every database takes for a time."""
    return None if minutes is None else (START + timedelta(minutes=minutes)).isoformat(" ")


def control(server, action):
    """Stop or restart a throwaway server, as abruptly as a crash."""
    owner = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
    options = ["--pgdata", server.folder / "data", "--log", server.folder / "server.log", "--mode", "immediate"]
    command = [find_binaries() / "pg_ctl", action, *options]
    subprocess.run(command, check=True, cwd=server.folder, stdout=subprocess.DEVNULL, **owner)


def query(database, sql, **binds):
    with database.reading() as session:
        return [tuple(row) for row in session.connection.execute(text(sql), binds)]


@dataclass
class Source:
    database: Database
    owner: Database
    url: str | None = None

    def run(self, sql, *rows):
        with self.owner.connect() as connection:
            if rows:
                connection.execute(text(sql), list(rows))
            else:
                connection.execute(text(sql.replace(":", r"\:")))
            connection.commit()

    def run_script(self, example):
        for statement in filter(str.strip, (EXAMPLES / example).read_text().split(";")):
            self.run(statement)

    def insert(self, table, *rows):
        marks = ", ".join(f":v{number}" for number in range(len(rows[0])))
        values = ({f"v{number}": value for number, value in enumerate(row)} for row in rows)
        self.run(f"insert into {table} values ({marks})", *values)

    def attach(self, name="log", *, dry_run=False, **options):
        return attach(self.database, name, AttachOptions(source_url=self.url, **options), dry_run=dry_run)

    def sync(self, now=None, **options):
        failures = sync(self.database, now and to_ms(now), **options)
        for error in failures.values():
            raise error

    def run_job(self, now=None):
        """What the in-database job does to read the attached tables, with no Python decoder."""
        with self.database.writing() as session:
            for (statement,) in query(
                self.database, "select sql_text from dbml_job_statements order by statement_number"
            ):
                session.run_text(statement.replace(NOW_MARK, str(to_ms(now or datetime.now(UTC)))))

    def query(self, sql, **binds):
        refresh(self.database)
        return query(self.database, sql, **binds)

    def events(self):
        """The raw log, as (case, activity, minutes, type), with any copies."""
        rows = query(
            self.database,
            """select k.case_id, coalesce(a.activity, ''), e.occurred_ms, e.event_type from dbml_events e
            join dbml_case_keys k on k.case_key = e.case_key
            left join dbml_activities a on a.activity_key = e.activity_key""",
        )
        return sorted((case, activity, (ms - to_ms(START)) / 60_000, kind) for case, activity, ms, kind in rows)

    def reasons(self):
        return sorted(reason for (reason,) in query(self.database, "select reason from dbml_rejected_events"))

    def health(self):
        """Each failing job's error."""
        return dict(query(self.database, "select job, last_error from dbml_health where is_failing = 1"))

    def calendars(self):
        return dict(
            query(
                self.database,
                "select process, calendar from dbml_schedule_rules join dbml_processes using (process_key)",
            )
        )

    def dependencies(self):
        name = "(select process from dbml_processes p where p.process_key = d.{})".format
        return query(self.database, f"select {name('process_key')}, {name('parent_key')} from dbml_dependency_links d")
