"""Report views as DataFrames."""

from datetime import date

import pandas as pd
import pytest

import dbml
from dbml.api.frames import DTYPES
from dbml.database.statements import report_names
from dbml.errors import DbmlError
from dbml.monitoring.views import column_type
from tests.support.logs import select
from tests.support.nights import at, case, load_three_chains

AWKWARD = "o'r :x %s -- \\"
SERVER_TYPES = {
    "timestamp with time zone": {"time"},
    "timestamp without time zone": {"local_time"},
    "date": {"date"},
    **dict.fromkeys(["smallint", "integer", "bigint"], frozenset({"whole", "flag"})),
    **dict.fromkeys(["double precision", "numeric"], frozenset({"real"})),
    **dict.fromkeys(["character varying", "text"], frozenset({"text"})),
}


@pytest.fixture(scope="module")
def db(new_database):
    with new_database() as database, dbml.connect(database.url.render_as_string(hide_password=False)) as connection:
        load_three_chains(database, case("extract", at(11, "01:00"), 10, "error", "007"), case(AWKWARD, at(11)))
        connection.score(as_of=at(11, "01:20"))
        yield connection


def test_each_columns_name_gives_the_type_that_postgresql_gives_it(postgres_database):
    columns = select(postgres_database, "select table_name, column_name, data_type from information_schema.columns")
    views = report_names()
    wrong = [row for row in columns if row[0] in views and column_type(row[1]) not in SERVER_TYPES[row[2]]]

    assert wrong == [], "Rename the column, or extend TYPE_NAMES."


def test_every_view_has_the_same_types_with_rows_and_without(db):
    for view in report_names():
        for frame in (db.read(view), db.read(view, limit=0)):
            assert {name: str(dtype) for name, dtype in frame.dtypes.items()} == {
                name: DTYPES[column_type(name)] for name in frame
            }


def test_values_keep_their_meaning(db):
    (row,) = db.read("dbml_predictions", process="extract").to_dict("records")

    assert (row["case_id"], row["scored_at"], row["is_stale"]) == ("007", at(11, "01:20"), True)
    assert pd.isna(row["model_id"])
    assert db.read("dbml_cases", case_id="007")["excluded_reason"].isna().all()


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"process": AWKWARD}, 1),
        ({"process": "x' or '1'='1"}, 0),
        ({"process": "\0"}, 0),
        ({"process": ["extract", "report"], "state": "finished"}, 20),
        ({"process": pd.Series(["report", *map(str, range(1500))])}, 10),
        ({"process": []}, 0),
        ({"case_id": 7}, 0),
        ({"ended_at": None}, 2),
        ({"error_count": "1"}, 1),
        ({"started_at": at(11, "01:00")}, 1),
        ({"started_local": "2024-03-11T01:00"}, 1),
        ({"started_at": slice("2024-03-10", at(11, "01:00"))}, 4),
        ({"business_date": date(2024, 3, 5)}, 3),
        ({"business_date": slice(None, "2024-03-03")}, 6),
    ],
    ids=lambda value: str(value)[:40],
)
def test_filters(db, filters, count):
    assert len(db.read("dbml_cases", **filters)) == count


def test_a_flag_is_filtered_by_a_boolean(db):
    assert [len(db.read("dbml_status", is_stale=wanted)) for wanted in (True, False)] == [1, 0]


@pytest.mark.parametrize(
    ("view", "options", "message"),
    [
        ("dbml_state", {}, "no report view 'dbml_state'. The views are dbml_accuracy, "),
        ("dbml_cases", {"job": "a"}, "no column 'job'. Its columns are process, case_id, "),
        ("dbml_cases", {"columns": ["1; --"]}, "no column '1; --'"),
        ("dbml_cases", {"error_count": "many"}, "Cannot compare error_count with 'many'"),
        ("dbml_cases", {"started_at": 5}, "Cannot compare started_at with 5"),
    ],
)
def test_what_cannot_be_read_is_named(db, view, options, message):
    with pytest.raises(DbmlError, match=message):
        db.read(view, **options)
