"""The same rows give the same steps: from a file, from a table, and through the SQL of the in-database job."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from dbml.database.connection import Database
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from tests.support.live import EXAMPLES, Source, at

ZONE = "Europe/Rome"
STEPS = """select process, case_id, activity, started_ms, ended_ms, net_ms, attempt_count, error_count, row_count
    from dbml_step_facts join dbml_case_keys using (case_key) join dbml_processes using (process_key)
    join dbml_activities using (activity_key) order by 1, 2, 3"""
CASES = """select process, case_id, state, gross_seconds, net_seconds, error_count, warning_count, excluded_reason
    from dbml_cases"""
HEADERS = {
    "events": ["run_id", "step", "logged_at", "status", "row_count", "host"],
    "events with a code": ["run_id", "step", "logged_at", "event_type", "rc"],
    "attempts": ["run_id", "step", "start_time", "end_time", "status", "row_count", "host"],
    "keyed attempts": ["id", "run_id", "step", "start_time", "end_time", "status", "row_count"],
    "only steps": ["run_id", "start_time", "end_time", "status"],
    "whole cases": ["job", "start_time", "end_time", "status", "host"],
    "start and duration": ["run_id", "step", "start_time", "duration_seconds", "esito"],
    "end and duration": ["run_id", "step", "end_time", "duration_seconds", "exit_code"],
}
PLAIN_TIMES = [
    lambda time: f"{time:%Y-%m-%d %H:%M:%S}",
    lambda time: time.isoformat(),
    lambda time: f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.250Z}",
    lambda time: str(int(time.timestamp())),
]
OTHER_TIMES = [lambda time: f"{time:%Y/%m/%d %H:%M}", lambda time: f"{time:%d %b %Y %I:%M %p}", lambda _: "soon"]
STATUSES = ["success", "OK.", "failed", "Timed out", "cancelled", "WAR", "running", "skipped", "info", "case_end", ""]


def random_rows(seed, header, *, is_plain=False, count=60):
    draw = random.Random(seed)

    def pick(plain, other=()):
        return draw.choice(other if other and not is_plain and draw.random() < 0.2 else plain)

    rows = []
    for number in range(count):
        # Across the night when clocks go forward.
        start = datetime(2025, 3, 29, 22, tzinfo=UTC) + timedelta(minutes=10 * draw.randrange(40))
        seconds = draw.choice([0, 60, 1200, 7200, -60])
        start_text, end_text = (
            pick(PLAIN_TIMES, OTHER_TIMES)(time.astimezone(ZoneInfo(ZONE)))
            for time in (start, start + timedelta(seconds=seconds))
        )
        cells = {
            "id": number,
            "run_id": pick([f"r{number}" for number in range(12)] + ["", " r1 "], ["r2\t", "NULL"]),
            "step": pick(["a", "b", "c", "caf\u00e9", ""], ["cafe\u0301", "a\u00a0"]),
            "job": pick(["a", "b"]),
            "logged_at": start_text,
            "start_time": pick([start_text] * 9 + [""]),
            "end_time": pick([end_text] * 12 + ["", "NULL", "9999-12-31 00:00"]),
            "status": pick(STATUSES, ["GUASTO", "case_failed"]),
            "esito": pick(["ok", "failed"]),
            "event_type": pick(["start", "end"]),
            "rc": pick(["0", ""], ["8"]),
            "exit_code": pick(["0", "0", "1", "137"]),
            "duration_seconds": pick([str(abs(seconds))], ["00:21:00", "3m 20s", "", "long"]),
            "row_count": pick(["", "7", "950", "12.0", "NULL"], ["12,400", "1.2e3", "many", "-1"]),
            "host": pick(["x", 'y "z"', ""]),
        }
        rows.append(tuple(cells[name] for name in header))
    return rows if "id" in header else rows + draw.sample(rows, 3)


def create(source, header, *rows):
    columns = [f"{name} {'integer primary key' if name == 'id' else 'text'}" for name in header]
    source.run(f"create table log (row_order integer, {', '.join(columns)})")
    add(source, 0, rows)


def add(source, first_number, rows):
    source.insert("log", *((number, *row) for number, row in enumerate(rows, first_number)))


def assert_same(source, other):
    for select in (STEPS, CASES):
        found, expected = (set(each.query(select)) for each in (source, other))
        assert (sorted(found - expected), sorted(expected - found)) == ([], [])
        assert len(found) > 5


@pytest.fixture
def other(provider):
    with provider.create(migrated=True) as url, Database(url) as database:
        yield Source(database, database)


def test_the_six_rows(local, other):
    local.run_script("six_rows.sql")
    local.attach("transfers", timezone="UTC", process="p")
    load_files(other.database, [EXAMPLES / "six_rows.csv"], LoadOptions(process="p"))
    assert_same(local, other)
    assert [step[-1] for step in local.query(STEPS)] == [950, 12_400, 870, 910, None, None]


@pytest.mark.parametrize("shape", HEADERS)
def test_any_rows_give_the_same_steps_loaded_and_attached(local, other, tmp_path, shape):
    header = HEADERS[shape]
    rows, path = random_rows(shape + local.database.dialect, header), tmp_path / "log.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    load_files(other.database, [path], LoadOptions(timezone=ZONE))
    create(local, header, *rows)
    local.attach(timezone=ZONE)
    assert_same(local, other)


def test_a_running_row_with_its_own_id_is_a_run_beside_one_that_started_with_it(local, other, tmp_path):
    header, path = ["id", "job", "start_time", "end_time", "status"], tmp_path / "log.csv"
    rows = [(n, "a", at(10 * n), at(10 * n + 5), "ok") for n in range(6)] + [(6, "a", at(50), "", "running")]
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    load_files(other.database, [path])
    create(local, header, *rows)
    local.attach(timezone="UTC")
    assert_same(local, other)
    assert other.query("select count(*) from dbml_cases where state = 'running'") == [(1,)]


@pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)
class TestTheJob:
    @pytest.fixture
    def both(self, local, other):
        def attached(header, rows, **options):
            """The job reads the rows in one database, and Python in the other."""
            for source in (local, other):
                create(source, header, *rows[:8])
                source.attach(timezone=ZONE, **options)
                add(source, 8, rows[8:])
            local.run_job()
            other.sync()

        return attached

    @pytest.mark.parametrize("shape", [shape for shape in HEADERS if "duration" not in shape])
    def test_it_reads_plain_rows_as_python_does(self, local, other, both, shape):
        both(HEADERS[shape], random_rows(shape, HEADERS[shape], is_plain=True))
        assert_same(local, other)
        assert local.reasons() == other.reasons()
        stored = "select row_key, digest from dbml_live_rows where row_key is not null order by 1"
        assert local.query(stored) == other.query(stored)
        events = local.events()
        local.sync()
        assert local.events() == events == other.events()

    @pytest.mark.parametrize("shape", ["events", "events with a code", "attempts", "start and duration"])
    def test_it_says_which_rows_it_leaves_to_python_and_never_undoes_them(self, local, other, both, shape):
        header = HEADERS[shape]
        both(header, random_rows(1, header, is_plain=True)[:8] + random_rows(shape, header))
        assert "The in-database job cannot read some" in local.health()["attach/log/rejected"]
        assert set(local.events()) < set(other.events())
        for step in (local.sync, local.run_job):
            step()
            assert_same(local, other)
            assert local.reasons() == other.reasons()

    def test_it_places_a_step_after_one_that_crossed_the_autumn_change(self, local, other, both):
        header, night = HEADERS["attempts"], "2025-10-26 02:"
        crossing = [("n", "a", f"{night}15", f"{night}05", "ok"), ("n", "b", f"{night}25", f"{night}45", "case_end")]
        earlier = [(f"r{n}", "a", at(n), at(n + 1), "case_end") for n in range(8)]
        both(header, [(*row, "", "") for row in earlier + crossing])
        assert_same(local, other)
        assert local.query("select net_seconds from dbml_cases where case_id = 'n'") == [(5400,)]

    def test_it_follows_typed_columns_in_place_and_through_the_autumn_hour(self, local):
        local.run(
            """create table log (id integer primary key, run_id text, started_at timestamp, ended_at timestamptz,
            status text, ratio real, is_hot boolean)"""
        )
        local.insert("log", (0, "old", "2023-10-28 01:00", None, "running", 0.1, True))
        local.insert("log", *((n, f"r{n}", at(0)[:19], at(1), "ok", 1.5, False) for n in range(1, 40)))
        local.attach(timezone=ZONE, slice_rows=3)
        local.run("update log set ended_at = '2023-10-28 00:00Z', status = 'ok' where id = 0")
        clocks = ["02:40", "02:10"]
        local.insert("log", *((50 + n, f"a{n}", f"2023-10-29 {t}", None, "", 1, None) for n, t in enumerate(clocks)))
        local.run_job()
        minutes = {case: time for case, _, time, kind in local.events() if kind == "start"}
        assert minutes["a1"] - minutes["a0"] == 30
        assert local.query("select net_seconds from dbml_steps where case_id = 'old'") == [(3600,)]
        attributes = "select attributes from dbml_events where position = 1 and attributes is not null"
        assert json.loads(local.query(attributes)[0][0]) == {"id": "0", "ratio": "0.1", "is_hot": "true"}
        events = local.events()
        local.sync(full=True)
        assert (local.events(), local.health()) == (events, {})
