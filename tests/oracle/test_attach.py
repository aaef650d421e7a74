"""The SQL that is rendered around a user's table, through the Oracle grammar and lint. No server runs it."""

from dataclasses import replace

from sqlalchemy.dialects import oracle

from dbml.database.statements import NOW_MARK, render
from dbml.sources.live.definition import AttachedMeasures, Log
from dbml.sources.live.job_statements import job_statements
from dbml.sources.live.selects import Selects, first_rows_text
from tests.oracle.lint import lint

ORACLE = oracle.dialect()
STEPS = Log(
    relation='"OPS"."JOB LOG"',
    kinds={"ID": "integer", "RUN": "text", "BEGAN": "date", "ENDED": "plain", "SEEN": "zoned", "LEVEL": "text"},
    fields={"case_id": ["RUN"], "started_at": ["BEGAN"], "ended_at": ["ENDED"], "row_count": ["ID"]},
    shape="only_step",
    attributes=["LEVEL", "SEEN"],
    key=["ID"],
    order="BEGAN",
    changed_at="SEEN",
    where="run <> 'test'",
    process="nightly",
    timezone="Asia/Singapore",
    statuses={},
)
EVENTS = replace(STEPS, shape="event", fields={"case_id": ["RUN"], "occurred_at": ["SEEN"]}, key=[], order="ID")


def assert_accepted(statements, syntax_errors):
    assert [error for error in syntax_errors(statements).values() if error] == []
    assert [fault for statement in statements for fault in lint(statement)] == []


def test_oracle_accepts_the_jobs_reading_of_a_table(syntax_errors):
    own = [statement for statement in job_statements(STEPS, 1, ORACLE) if "JOB LOG" in statement or "job_" in statement]
    assert_accepted([statement.replace(NOW_MARK, "0") for statement in own], syntax_errors)


def test_oracle_accepts_pythons_reading_of_a_table(syntax_errors):
    kinds = {"ID": "integer", "DEVICE": "text", "SEEN": "zoned"}
    measures = AttachedMeasures(
        relation="M", kinds=kinds, key=[], order="SEEN", kind="measures", identity=[], helpers=[]
    )
    statements = [first_rows_text(f"({render('presets/thesis#events', 'oracle')[0]})", None, 0, ORACLE)]
    for selects in (Selects(EVENTS, ORACLE), Selects(measures, ORACLE)):
        each = [select([None, 1, 2]) for select in (selects.counts, selects.cuts, selects.rows)]
        each += [selects.rows_at([1]), selects.rows_since("SEEN", 1)]
        statements += [
            str(select.compile(dialect=ORACLE, compile_kwargs={"render_postcompile": True})) for select in each
        ]
    assert_accepted(statements, syntax_errors)
