"""Loading into real databases."""

import gzip
from datetime import UTC, datetime

import pandas as pd
import pytest
from sqlalchemy import inspect, text

from dbml.database.connection import Database
from dbml.errors import DbmlError
from dbml.settings import Settings
from dbml.sources import load, store
from dbml.sources.files import text as text_batches
from dbml.sources.load import load_files, load_table
from dbml.sources.options import LoadOptions
from tests.sources.test_xes import event, log, trace

EVENTS = "process,case_id,activity,occurred_at,event_type\n"
RUN = EVENTS + "p,1,a,2024-03-04 03:00,start\np,1,a,2024-03-04 03:10,complete\np,1,,2024-03-04 03:10,case_end\np,,a,,\n"
STEPS = "process,case_id,activity,started_at,ended_at,status\n"
RAW_TABLES = ("sources", "processes", "activities", "case_keys", "events", "rejections", "changed_cases", "case_facts")
CLOSED = LoadOptions(closed=True)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def select(database, query):
    with database.connect() as connection:
        return sorted(map(tuple, connection.execute(text(query))), key=repr)


def cases(database):
    return select(database, "select case_id, state, net_seconds from dbml_cases")


def snapshot(database):
    return {table: select(database, f"select * from dbml_{table}") for table in RAW_TABLES}


def test_a_load_fills_the_views_and_says_what_it_assumed(database, saved):
    (report,) = load_files(database, [saved(RUN)]).sources
    assert cases(database) == [("1", "finished", 600)]
    assert select(database, "select * from dbml_rejected_events") == [("log.csv", 5, "missing id", "p,,a,,", "p", None)]
    assert (report.row_count, report.event_count, report.rejected_count, report.assumed_timezone) == (4, 3, 1, "UTC")


def test_the_same_content_twice_changes_nothing(database, saved):
    load_files(database, [saved(RUN)])
    before = snapshot(database)
    report = load_files(database, [saved(RUN), saved(gzip.compress(RUN.encode()), "copy.csv.gz")])
    assert [source.outcome for source in report.sources] == ["unchanged", "unchanged"]
    assert snapshot(database) == before


def test_corrected_options_replace_the_rows(database, saved):
    load_files(database, [saved(RUN)])
    (report,) = load_files(database, [saved(RUN)], LoadOptions(timezone="Europe/Rome", process="q")).sources
    assert report.outcome == "replaced"
    assert select(database, "select process, case_id from dbml_cases") == [("q", "1")]
    started_ms = datetime(2024, 3, 4, 2, tzinfo=UTC).timestamp() * 1000
    assert select(database, "select count(*), min(occurred_ms) from dbml_events") == [(3, started_ms)]
    assert select(database, "select count(*) from dbml_rejected_events") == [(1,)]


def test_an_unknown_status_is_named_and_a_mapping_brings_its_rows_back(database, saved):
    path = saved(RUN.replace("complete", "FERTIG"))
    assert "--status FERTIG=MEANING" in " ".join(load_files(database, [path]).sources[0].notes)
    with Database(database.url, Settings(event_types={"FERTIG": "complete"})) as configured:
        load_files(configured, [path])
    assert select(database, "select reason from dbml_rejected_events") == [("missing id",)]


def test_closed_does_not_end_a_case_that_lost_a_row_to_an_unknown_status(database, saved):
    path = saved(STEPS + "p,1,a,2024-03-04 03:00,2024-03-04 03:10,ok\np,1,b,2024-03-04 03:10,2024-03-04 03:50,FERTIG")
    with pytest.raises(DbmlError, match="--status FERTIG=MEANING"):
        load_files(database, [path], CLOSED)
    load_files(database, [path], LoadOptions(closed=True, statuses={"FERTIG": "complete"}))
    assert cases(database) == [("1", "finished", 3000)]


def test_new_content_under_an_old_name_only_adds(database, saved):
    load_files(database, [saved(RUN)])
    load_files(database, [saved(RUN.replace(",1,", ",2,"))])
    assert cases(database) == [("1", "finished", 600), ("2", "finished", 600)]


def test_a_later_export_finishes_a_running_row(database, saved):
    header = "job,started_at,ended_at,status,host\n"
    load_files(database, [saved(header + "backup,2024-03-04 03:00,,running,a\n")])
    load_files(database, [saved(header + "backup,2024-03-04 03:00,2024-03-04 03:10,success,a\n")])
    assert cases(database) == [("2024-03-04T03:00:00Z", "finished", 600)]
    assert select(database, "select attempt_count from dbml_steps") == [(1,)]


def test_a_bad_second_file_undoes_the_first(database, saved):
    before = snapshot(database)
    with pytest.raises(DbmlError, match=r"^bad\.csv: no column for occurred_at"):
        load_files(database, [saved(RUN), saved("case_id,dt_mod\n1,2\n", "bad.csv")])
    assert snapshot(database) == before


def test_an_interrupted_refresh_undoes_a_replacement(database, saved, monkeypatch):
    load_files(database, [saved(RUN)])
    before = snapshot(database)

    def interrupt(session):
        raise KeyboardInterrupt

    monkeypatch.setattr(load, "refresh_changed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        load_files(database, [saved(RUN)], LoadOptions(process="q"))
    assert snapshot(database) == before


def test_a_file_with_no_usable_row_is_refused(database, saved):
    with pytest.raises(DbmlError, match=r"no row can be used\. Row 2: unreadable time"):
        load_files(database, [saved(EVENTS + "p,1,a,soon,\n" * 11)])


def test_only_a_new_sqlite_file_gets_its_schema(database_url, dialect, saved):
    with Database(database_url) as database:
        if dialect == "sqlite":
            load_files(database, [saved(RUN)])
            assert len(cases(database)) == 1
        else:
            with pytest.raises(DbmlError, match="dbml migrate"):
                load_files(database, [saved(RUN)])
            assert inspect(database.engine).get_table_names() == []


def test_a_dry_run_uses_the_stored_zone_and_writes_nothing(database, saved):
    load_files(database, [saved(EVENTS, "first.csv")], LoadOptions(timezone="Europe/Rome"))
    before = snapshot(database)
    (case,) = load_files(database, [saved(RUN)], dry_run=True).sample_cases
    assert (case.state, case.net_seconds, case.started_at) == ("finished", 600, datetime(2024, 3, 4, 2, tzinfo=UTC))
    assert snapshot(database) == before


def test_a_log_in_which_no_case_ends_says_how_to_mark_ends(database, saved):
    path = saved(RUN.replace("case_end", "progress"))
    (note,) = load_files(database, [path]).notes
    assert all(way in note for way in ("--closed", "end_activities", "case_end"))
    assert load_files(database, [path], CLOSED).notes == []


def test_closed_ends_past_cases_but_not_a_recent_running_step(database, saved):
    rows = [
        "p,cancelled,a,2024-01-01 03:00,2024-01-01 03:01,cancelled",
        "p,forgotten,a,2024-01-02 03:00,,running",
        "p,long,a,2024-03-01 00:00,2024-03-11 00:00,success",
        "p,within the longest step,a,2024-03-05 00:00,,running",
        "p,recent,a,2024-03-10 23:00,,running",
    ]
    load_files(database, [saved(STEPS + "\n".join(rows))], CLOSED)
    assert [state for _, state, _ in cases(database)] == ["failed", "abandoned", "finished", "running", "running"]


def test_a_run_across_a_clock_change_has_its_true_length_and_local_weekday(database, saved):
    rows = ["p,spring,a,2024-03-31 00:30,2024-03-31 03:30,ok", "p,autumn,a,2024-10-27 00:30,2024-10-27 03:30,ok"]
    load_files(database, [saved(STEPS + "\n".join(rows))], LoadOptions(timezone="Europe/Rome", closed=True))
    assert cases(database) == [("autumn", "finished", 4 * 3600), ("spring", "finished", 2 * 3600)]
    assert select(database, "select weekday from dbml_weekday_stats") == [(7,)]


def test_xes_starts_pair_with_completes_and_equal_events_stay(database, saved):
    events = event("a", "09:00", "start"), event("a", "09:30"), event("b", "10:00"), event("b", "10:00")
    load_files(database, [saved(log(trace("1", *events)), "loans.xes")], CLOSED)
    assert select(database, "select net_seconds, attempt_count from dbml_steps where activity = 'a'") == [(1800, 1)]
    assert select(database, "select event_count from dbml_case_facts") == [(4,)]


def test_rows_are_one_event_only_if_equal_in_every_column(database, saved):
    load_files(database, [saved("case_id,occurred_at,host\n1,2024-03-04,a\n1,2024-03-04,a\n1,2024-03-04,b\n")])
    assert select(database, "select event_count from dbml_case_facts") == [(2,)]


def test_awkward_text_is_stored_as_it_is(database):
    ids = ["NA", "007", "12345678901234567890", "'; drop table x; --", '"a",\nb', "\\.", "\\N", "50% :x", "日本"]
    frame = pd.DataFrame({"case_id": ids, "occurred_at": pd.Timestamp("2024-03-04", tz="UTC"), "note": [*ids[1:], 1]})
    load_table(database, frame, "frame")
    assert {case_id for case_id, *_ in cases(database)} == set(ids)
    assert load_table(database, frame.copy(), "again").sources[0].outcome == "unchanged"


def test_keys_hold_across_batches_when_names_are_forgotten(database, monkeypatch):
    monkeypatch.setattr(text_batches, "BATCH_ROWS", 130)
    monkeypatch.setattr(store, "REMEMBERED_NAMES", 5)
    rows = [
        (f"p{n % 2}", str(n % 7), f"a{n % 11}", 1_700_000_000 + n, 2**59 + n if n % 3 else None) for n in range(400)
    ]
    load_table(database, pd.DataFrame(rows, columns=["process", "case", "job", "ts", "rows"], dtype=object), "frame")
    stored = """
        select process, case_id, activity, occurred_ms / 1000, row_count
        from dbml_events e
        join dbml_case_keys k on k.case_key = e.case_key
        join dbml_activities a on a.activity_key = e.activity_key and a.process_key = k.process_key
        join dbml_processes p on p.process_key = k.process_key
    """
    assert set(select(database, stored)) == set(rows)
