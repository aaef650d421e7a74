"""How a table is understood, and the commands."""

import json

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from dbml.cli.app import app
from dbml.errors import DbmlError
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.support.live import at, query

STATUSES = ["success", "failed", "cancelled", "WAR", "running", "skipped", "info", "case_end", "case_failed", None]
STEP_ROWS = [
    {
        "job": "etl",
        "run_id": f"r{n}{end}",
        "step": "a",
        "started_at": at(n * 9 + (end or 0)),
        "ended_at": at(end and n * 9 + 5),
        "status": status,
    }
    for n, status in enumerate(STATUSES)
    for end in (1, None)
]


@pytest.mark.parametrize(
    "columns",
    [
        {"run_id": "case_id", "step": "activity", "started_at": "occurred_at", "status": "event_type"},
        {
            "run_id": "case_id",
            "step": "activity",
            "started_at": "started_at",
            "ended_at": "ended_at",
            "status": "status",
        },
        {"job": "job", "started_at": "started_at", "ended_at": "ended_at", "status": "status"},
    ],
    ids=["events", "attempts", "whole cases"],
)
def test_a_table_gives_the_same_events_as_its_export(local, columns):
    rows = [{name: row[column] for column, name in columns.items()} for row in STEP_ROWS]
    local.run(f"create table log ({', '.join(f'{name} text' for name in columns.values())})")
    local.insert("log", *(tuple(row.values()) for row in rows))
    local.attach()
    attached, rejected = local.events(), local.reasons()
    load_table(local.database, pa.Table.from_pylist(rows), "log")
    assert len(attached) >= len(rows)
    assert (local.events(), local.reasons()) == (sorted(attached * 2), sorted(rejected * 2))


@pytest.mark.parametrize("order", ["load first", "attach first"])
def test_a_row_that_is_both_loaded_and_attached_counts_once(local, tmp_path, order):
    header = "case_id", "activity", "started_at", "ended_at", "status", "row_count", "host"
    rows = [
        ("1", "a", "2024-03-04 03:00", "2024-03-04 03:10", "failed", "5", "x"),
        ("1", "a", "2024-03-04 03:20", "2024-03-04 03:30", "ok", "7", "y"),
    ]
    local.run(f"create table log ({', '.join(f'{name} text' for name in header)})")
    local.insert("log", *rows)
    path = tmp_path / "export.csv"
    path.write_text("\n".join(map(",".join, [header, *rows])))
    steps = [
        lambda: load_files(local.database, [path], LoadOptions(timezone="Europe/Rome")),
        lambda: local.attach(timezone="Europe/Rome"),
    ]
    for step in steps if order == "load first" else steps[::-1]:
        step()
    assert local.query("select attempt_count, error_count, row_count from dbml_steps") == [(2, 1, 7)]


def test_names_and_values_stay_text(source):
    table, case, note = 'Job "log"; :x 100% --', "run: it's\n-- {{ id }};", 'a "b" \\:c'
    quoted = {name: '"' + name.replace('"', '""') + '"' for name in (table, case, note)}
    with source.owner.connect() as connection:
        cursor = connection.connection.cursor()
        cursor.execute(
            f'create table {quoted[table]} ({quoted[case]} text, "When" timestamptz, {quoted[note]} text, st text)'
        )
        values = [f"('{run}', '{at(0)}', 'x\"y', '{status}')" for run, status in [("007", "ÉCHEC"), ("te:st;", "ok")]]
        cursor.execute(f"insert into {quoted[table]} values {', '.join(values)}")
        connection.connection.commit()
    source.attach(
        table=table.upper(),
        columns={"case_id": case, "occurred_at": "when", "status": "st"},
        statuses={"ÉCHEC": "error"},
        where=f"{quoted[case]} not like '%:st;' -- not the tests",
        process="it's :mine",
    )
    assert source.query("select process, case_id, error_count from dbml_cases") == [("it's :mine", "007", 1)]
    assert json.loads(source.query("select attributes from dbml_events")[0][0]) == {note: 'x"y'}


def test_attaching_again_corrects_the_rows_that_are_still_there(source):
    source.run("create table log (case_id text, occurred_at timestamp, env text)")
    source.insert(
        "log", *((case, "2024-03-04 01:00:00", env) for case, env in zip("abc", ["old", "prod", "test"], strict=True))
    )
    with pytest.raises(DbmlError, match=r"occurred_at have no zone.*--timezone"):
        source.attach()
    source.attach(timezone="UTC")
    source.run("delete from log where env = 'old'")
    source.attach(timezone="Europe/Rome", where="env = 'prod'")
    assert source.events() == [("a", "", 60, "complete"), ("b", "", 0, "complete")]
    assert source.query("select case_id from dbml_cases order by 1") == [("a",), ("b",)]
    assert source.query("select timezone from dbml_status") == [("Europe/Rome",)]


def test_times_in_other_spellings(local):
    local.run("create table log (case_id text, occurred_at text)")
    local.insert("log", ("r", "14/03/2024 00:00"))
    local.attach(timezone="UTC")
    # The order of day and month is remembered, and an ambiguous zone costs only its own row.
    local.run("delete from log")
    local.insert("log", ("s", "04/03/2024 00:05"), ("t", "04/03/2024 00:06 IST"))
    local.sync()
    assert (local.events()[1:], local.reasons()) == ([("s", "", 5, "complete")], ["unreadable time"])


def test_mistakes_are_named_and_store_nothing(local):
    local.run("create table log (case_id text, dt_mod timestamptz)")
    for message, name, options in [
        ("no table or view 'logs'", "logs", {}),
        ("--map occurred_at=COLUMN", "log", {}),
        ("Choose a name", "ops.log", {}),
        ("semicolon", "log", {"where": "true); drop table log; --"}),
        ("cannot follow 'sygnals'", "log", {"kind": "sygnals"}),
        ("Use one of start", "log", {"columns": {"occurred_at": "dt_mod"}, "statuses": {"x": "y"}}),
        ("no column for process or calendar", "log", {"kind": "schedules"}),
    ]:
        with pytest.raises(DbmlError, match=message):
            local.attach(name, **options)
    assert query(local.database, "select name from dbml_sources") == []


def test_a_table_of_schedules_is_followed(local):
    local.run("create table plan (pipeline text, cron text)")
    local.insert("plan", ("etl", "0 3 * * *"))
    local.attach("plan", kind="schedules")
    local.run("update plan set cron = '0 4 * * *'")
    local.sync()
    assert local.calendars() == {"etl": "0 4 * * *"}


def test_the_commands(local, database_url):
    def dbml(*arguments):
        return CliRunner().invoke(app, [*arguments, "--db", database_url], catch_exceptions=False).stdout

    local.run("create table job_log (run text, dt_mod timestamptz, state text)")
    local.insert("job_log", ("r", at(0), None), ("r", at(2), "FINE"))
    attach = ["attach", "etl", "--table", "job_log", "--map", "occurred_at=dt_mod"]
    with pytest.raises(DbmlError, match=r"state may say how steps ended \(FINE\)"):
        dbml(*attach)
    dry_run = dbml(*attach, "--map", "status=state", "--dry-run")
    for expected in (
        "dt_mod",
        "unknown: rejected",
        "--status FINE=MEANING",
        "No case in this log has ended",
        "running",
    ):
        assert expected in dry_run
    assert "Nothing is attached" in dbml("attach")

    report = json.loads(dbml(*attach, "--status", "=start", "--status", "fine=case_end", "--json"))
    assert (report["case_count"], report["sources"][0]["row_count"], report["notes"]) == (1, 2, [])
    local.insert("job_log", ("s", at(5), None))
    dbml("refresh")
    assert len(query(local.database, "select * from dbml_cases")) == 2
    local.insert("job_log", ("s", at(6), "fine"))
    dbml("train")
    cases = "select process, case_id, state from dbml_cases order by 2"
    assert query(local.database, cases) == [("etl", "r", "finished"), ("etl", "s", "finished")]

    dbml("detach", "etl")
    local.insert("job_log", ("t", at(6), None))
    dbml("refresh")
    assert len(query(local.database, cases)) == 2
    assert [(row["name"], row["is_followed"]) for row in json.loads(dbml("attach", "--json"))] == [("etl", False)]
    dbml("detach", "etl", "--forget")
    assert query(local.database, cases) == []


@pytest.mark.parametrize("dialect", ["postgresql"], indirect=True)
def test_postgresql_types_in_a_schema_whatever_the_sessions_settings(source):
    source.run('create schema "Ops"')
    source.run(
        """create table "Ops".log (
            run_id uuid, start_date date, start_time time, ended_at timestamp, seen timestamptz, body bytea,
            extra jsonb, row_count numeric(9, 2))"""
    )
    values = "gen_random_uuid(), '2024-03-03', '19:00:00.25', '{}', now(), 'x', '[1]', 12".format
    source.run(f"""insert into "Ops".log values ({values("2024-03-03 19:03")}), ({values("infinity")})""")
    source.attach(table="Ops.log", timezone="America/New_York")
    before = source.events()
    assert sorted(event[2:] for event in before) == [(1 / 240, "start"), (1 / 240, "start"), (3, "complete")]
    ((row_count, attributes),) = source.query("select row_count, attributes from dbml_events where row_count > 0")
    assert (row_count, sorted(json.loads(attributes))) == (12, ["extra", "seen"])

    digests = source.query("select digest from dbml_live_rows order by 1")
    for setting in ("timezone = 'Asia/Tokyo'", "datestyle = 'ISO, DMY'"):
        source.run(f"alter database {source.owner.url.database} set {setting}")
    source.database.close()
    source.sync()
    assert (source.events(), source.query("select digest from dbml_live_rows order by 1")) == (before, digests)
