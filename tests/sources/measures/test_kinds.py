"""Loading measures, signals, incidents and entities from files."""

from datetime import timedelta

import pytest

from dbml.errors import DbmlError
from dbml.operations.doctor import doctor
from dbml.operations.retention import apply_retention
from dbml.risk.features import feature_names
from dbml.sources.load import load_files, load_table
from dbml.sources.measures import layout
from dbml.sources.options import LoadOptions
from dbml.times import from_ms
from tests.support.live import query
from tests.support.measures import HOUR, START, as_table, feature, first_measure, load_rows, occurrences

READINGS = "entity,occurred_at,volt,mode\n007,2024-03-04 01:00,1.5,eco\n7,2024-03-04 02:00,2.5,full\n"


@pytest.fixture
def load(database, tmp_path):
    def load_text(text, kind="measures", *, dry_run=False, **options):
        (path := tmp_path / "input.csv").write_text(text)
        return load_files(database, [path], LoadOptions(kind, **options), dry_run=dry_run).sources[0]

    return load_text


def test_ids_stay_as_typed_and_the_same_content_loads_once(database, load):
    assert load(READINGS, dry_run=True).numeric_columns == ["volt"]
    assert first_measure(database) == []
    assert load(READINGS).text_columns == ["mode"]
    assert load(READINGS).outcome == "unchanged"
    load("Mode;Volt;Entity;Timestamp;id\nfull;2,50;7;2024-03-04T02:00Z;1\n;3,5;7;2024-03-04T02:00Z;2\n")
    assert first_measure(database) == [("007", 1, 1.5), ("7", 2, 2.5), ("7", 2, 3.5)]


def test_corrected_options_replace_rows_but_keep_those_that_another_file_has(database, load):
    load(READINGS)
    load("entity,occurred_at,volt,mode\n7,2024-03-04 02:00,2.5,full\n")
    assert load(READINGS, timezone="Etc/GMT-12").outcome == "replaced"
    assert first_measure(database) == [("007", -11, 1.5), ("7", -10, 2.5), ("7", 2, 2.5)]
    assert [feature(database, "007", 9, name) for name in ("volt:max:12h", "mode:latest_is:12h:eco")] == [None, None]


def test_a_corrected_map_takes_its_measure_out_of_the_features(database, load):
    text = "device,unit,time,volt\nrack,12,2024-03-04,1\n"
    load(text)
    load(text, columns={"entity": "unit"})
    with database.reading() as session:
        assert {name.split(":")[0] for name in feature_names(session)} == {"measures", "volt", "device"}


def test_rows_are_rejected_with_reasons(database, load):
    report = load(
        "entity,occurred_at,volt\n,2024-03-04,1\na,soon,1\na,,1\na,2024-03-04,\na,2024-03-04,ERR\na,2024-03-05,1\n"
    )
    reasons = query(database, "select position, reason from dbml_rejected_events order by position")
    assert reasons == [(2, "missing entity"), (3, "unreadable time"), (4, "missing time"), (5, "no measure")]
    assert "Cells of volt that are not numbers, kept as text: 1, such as 'ERR'." in report.notes
    assert feature(database, "a", 0, "volt:latest_is:1d:ERR") == 1


def test_an_incident_needs_no_kind_but_a_signal_does(database, load):
    text = "entity,occurred_at,kind\na,2024-03-04,\n"
    with pytest.raises(DbmlError, match=r"no row can be used\. Row 2: missing kind"):
        load(text, "signals")
    load(text, "incidents")
    with pytest.raises(DbmlError, match="--map kind=COLUMN"):
        load("entity,occurred_at\nb,2024-03-04\n", "incidents")
    load("entity,occurred_at\nb,2024-03-04\n", "incidents", columns={"kind": ""})
    assert occurrences(database) == [("a", 0, "unknown"), ("b", 0, "unknown")]


def test_the_repeated_autumn_hour_is_settled_by_order(database, load):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    lines = [f"{entity},2024-10-27 {clock},{number}\n" for number, clock in enumerate(clocks) for entity in "ab"]
    load("entity,occurred_at,v\n" + "".join(lines), timezone="Europe/Rome")
    rows = first_measure(database)
    assert [(hour - rows[0][1], value) for _, hour, value in rows] == [(number / 2, number) for number in range(6)] * 2


def test_hundreds_of_measures_load_and_too_many_kinds_are_refused(database, load, monkeypatch):
    load_rows(database, "measures", [{"entity": "a", "ms": START} | {f"m{number}": number for number in range(300)}])
    assert feature(database, "a", 100, "m299:mean:7d") == 299
    monkeypatch.setattr(layout, "MOST_SERIES", 1)
    with pytest.raises(DbmlError, match="over 1 kinds of signal"):
        load("entity,occurred_at,kind\na,2024-03-04,x\na,2024-03-04,y\n", "signals")


def test_options_for_logs_are_refused(load):
    with pytest.raises(DbmlError, match="--closed does not apply to measures"):
        load(READINGS, closed=True)


def test_retention_deletes_old_measures_and_their_summaries_but_no_incident(database):
    load_rows(database, "measures", [{"entity": "a", "ms": START + hour * HOUR, "v": hour} for hour in range(48)])
    load_rows(database, "incidents", [{"entity": "a", "ms": START, "kind": "x"}])
    database.settings = database.settings.model_copy(update={"keep_measures": timedelta(hours=23)})
    apply_retention(database, from_ms(START + 48 * HOUR))
    assert len(first_measure(database)) == 23
    assert feature(database, "a", 100, "v:min:7d") == 25
    assert occurrences(database) == [("a", 0, "x")]


def test_doctor_notes_measures_with_no_incidents(database, load):
    load(READINGS)
    checks = {check.name: check for check in doctor(database)}
    assert (checks["log"].verdict, checks["measures"].verdict) == ("ok", "note")


def test_the_user_is_told_why_measures_outside_the_incident_log_have_no_label(database):
    load_rows(database, "incidents", [{"entity": "a", "ms": START, "kind": "x"}])
    rows = as_table([{"entity": "a", "ms": START + days * 24 * HOUR, "v": 1} for days in (-30, 30)])
    before, after = load_table(database, rows, "readings", LoadOptions("measures")).notes
    assert before.startswith("Measures before the first incident (2024-03-04) are not learned from")
    assert "after the newest incident (2024-03-04) are not learned from, though they reach 2024-04-03" in after
    assert after in str(next(check for check in doctor(database) if check.name == "measures"))


def test_sqlite_finds_the_file_sound(database):
    """Version 3.40 reports false nulls in a table whose columns do not begin with its key, in order."""
    if database.dialect != "sqlite":
        pytest.skip("Only SQLite has this check.")
    load_rows(database, "measures", [{"entity": "a", "ms": START, "v": 1.5, "mode": "eco"}])
    load_rows(database, "entities", [{"entity": "a", "ms": START}])
    assert query(database, "pragma integrity_check") == [("ok",)]
    misordered = """select distinct t.name from sqlite_master t, pragma_table_info(t.name) c
        where t.sql like '%without rowid%' and c.pk not in (0, c.cid + 1)"""
    assert query(database, misordered) == []
