"""Everything that dbml would send to Oracle. New revisions and files in sql/ are found by themselves."""

import re
from datetime import timedelta

import pytest

from dbml.database import statements
from dbml.database.connection import Database
from dbml.database.schema import migration_script
from dbml.operations.job import job_sql
from dbml.settings import Settings
from tests.oracle.lint import lint

SQLPLUS_COMMAND = re.compile(
    r"^(--.*|set (define|sqlblanklines) \w+|whenever \w+error .*)\n", re.IGNORECASE | re.MULTILINE
)


@pytest.fixture(scope="module")
def script():
    """The statements of the offline script: every revision, view and work table."""
    text = SQLPLUS_COMMAND.sub("", migration_script(Database("oracle://")))
    return [part.strip() for part in re.split(r"^/$", text, flags=re.MULTILINE) if part.strip()]


@pytest.fixture(scope="module")
def origins(script):
    """Each distinct statement, with a name to find it by."""
    named = [(name, statements.render(name, "oracle")) for name in statements.statement_names()]
    for table in statements.work_table_names("oracle"):
        named.append((table, statements.render_macro("fill", "oracle", table)))
    for native_onnx in (False, True):
        job = job_sql(
            Database("oracle://", Settings(schema_name="dbml")), timedelta(minutes=1), native_onnx=native_onnx
        )
        named.append((f"the in-database job, native_onnx={native_onnx}", job))
    named += [(" ".join(statement.split())[:70], [statement]) for statement in script]
    return {statement: name for name, rendered in named for statement in rendered}


def fail_on(faults):
    if faults:
        pytest.fail("\n".join(sorted(set(faults))), pytrace=False)


def test_script_installs_every_view_and_work_table(script):
    created = {match[1].lower() for text in script if (match := re.match(r"(?i)create [\w ]*?(dbml_\w+)", text))}
    assert created >= {"dbml_events", *statements.view_names("oracle"), *statements.work_table_names("oracle")}


def test_script_has_no_bind_variable_and_ends_by_committing(script):
    assert [statement for statement in script if re.search(r"\s:\w", statement)] == []
    assert script[-1] == "COMMIT"


def test_grammar_accepts_every_statement(origins, syntax_errors):
    fail_on([f"{origins[statement]}: {error}" for statement, error in syntax_errors(origins).items() if error])


def test_lint_accepts_every_statement(origins, script):
    clobs = set(re.findall(r"(\w+) CLOB\b", "\n".join(script)))
    assert "attributes" in clobs
    # The lint knows columns by name only, so it must leave out a name that is also a shorter text somewhere.
    clobs -= set(re.findall(r"(\w+) VARCHAR2\b", "\n".join(script)))
    fail_on([f"{name}: {fault}" for statement, name in origins.items() for fault in lint(statement, clobs)])
