"""What would be sent to SQL Server, through sqlglot's T-SQL parser. No server runs it."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlglot
from sqlalchemy.dialects.mssql import pymssql, pyodbc
from sqlglot import exp

from dbml.database.statements import render
from dbml.sources.live.definition import AttachedMeasures, Log
from dbml.sources.live.presets import find_preset
from dbml.sources.live.selects import Selects, first_rows_text, quoted, select_from

MOMENT = datetime(2024, 3, 4, tzinfo=UTC)
STEPS = Log(
    relation="[ops].[job log]",
    kinds={"id": "integer", "run]": "text", "began": "plain", "seen": "zoned"},
    fields={"case_id": ["run]"], "started_at": ["began"]},
    shape="only_step",
    attributes=["seen"],
    key=["id"],
    order="began",
    where="[run]]] not like 'test:%' -- a comment",
    process="nightly",
    statuses={},
)
MEASURES = AttachedMeasures(
    relation="[m]",
    kinds={"id": "integer", "seen": "zoned"},
    key=[],
    order="id",
    kind="measures",
    identity=[],
    helpers=[],
)


def statements(table, dialect):
    selects = Selects(table, dialect)
    places = [None, MOMENT, MOMENT] if table.order == "began" else [1, 2, None]
    each = [select(places) for select in (selects.counts, selects.cuts, selects.rows)]
    each += [selects.rows().limit(9), selects.rows_at(places[1:2]), selects.rows_since("seen", MOMENT)]
    each += [selects.example("seen"), select_from(table.relation, table.where).limit(100)]
    compiled = [str(select.compile(dialect=dialect, compile_kwargs={"render_postcompile": True})) for select in each]
    return [*compiled, first_rows_text(table.relation, table.where, 9, dialect).replace(r"\:", ":")]


def assert_is_tsql(statement):
    (tree,) = sqlglot.parse(statement, "tsql")
    assert isinstance(tree, exp.Select), statement
    # The parser takes these from other dialects, and SQL Server does not.
    assert not tree.find(exp.DPipe, exp.Boolean), statement
    assert "limit" not in [token.text.lower() for token in sqlglot.tokenize(statement, "tsql")], statement
    for inner in (select for select in tree.find_all(exp.Select) if select is not tree):
        assert not inner.ctes, statement
        assert inner.args.get("limit") or not inner.args.get("order"), statement


@pytest.mark.parametrize("driver", [pyodbc, pymssql])
@pytest.mark.parametrize("table", [STEPS, replace(STEPS, order="id", places="(select 1 as id)"), MEASURES])
def test_the_reading_of_a_table(table, driver):
    dialect = driver.dialect(paramstyle="qmark")
    assert quoted("run]", dialect) == "[run]]]"
    for statement in statements(table, dialect):
        assert_is_tsql(statement)


def test_the_sessions_settings():
    settings = [*render("attach/source#read_only", "mssql"), *render("attach/source#limit_time", "mssql", lock_ms="20")]
    assert [sqlglot.parse_one(setting, "tsql").sql("tsql").lower().replace(" =", "") for setting in settings] == [
        "set deadlock_priority low",
        "set lock_timeout 20",
    ]


def test_cells_are_spelled_in_full():
    """SQL Server's own text for a datetime has no seconds."""
    cells = Selects(STEPS, pyodbc.dialect()).cells([7, "r", MOMENT.replace(tzinfo=None, microsecond=3000), MOMENT])
    assert cells == ("7", "r", "2024-03-04 00:00:00.003000", "2024-03-04 00:00:00+00:00")


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        ("sql_server_agent", {"sysjobhistory": "[dbo].[sysjobhistory]", "sysjobs": "[dbo].[sysjobs]"}),
        ("sql_server_agent", {"sysjobhistory": "[history]"}),
        ("ssis", {"catalog.executions": "[catalog].[executions]"}),
    ],
)
def test_the_presets_of_sql_server(name, tables):
    selects = find_preset(name, "mssql").selects("mssql", tables, {table: [] for table in tables})
    assert all(quoted_name in selects["events"] for quoted_name in tables.values())
    log = replace(STEPS, relation=f"({selects['events']}\n)", order="row_order")
    for statement in statements(log, pyodbc.dialect()):
        assert_is_tsql(statement)
