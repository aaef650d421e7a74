"""The manual's examples, run as they are printed. Each block gets its own copy of a folder and its database."""

import re
import shlex
import shutil
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import cache

import pytest
import sqlalchemy
from typer.main import get_command
from typer.testing import CliRunner

from dbml import demo, times
from dbml.cli.app import app
from dbml.database.connection import Database
from dbml.learning.families import boosting, forest
from dbml.models import sampling, search
from dbml.settings import read_settings
from dbml.simulation.history import Simulation
from dbml.structure.families import grid
from tests.airflow.recorded import WHOLE, Airflow
from tests.docs import samples
from tests.docs.examples import blocks, mentioned_commands
from tests.risk.conftest import quick_search  # noqa: F401
from tests.support.logs import execute, select

# A command that holds one of these words is parsed and not run.
ONLY_PARSED = {
    "run": "it never returns; tests/operations starts and stops it",
    "serve": "it never returns; tests/web starts and stops it",
    "--serve": "likewise",
    "--dask": "it needs a cluster; tests/cluster starts one",
}
# A block that holds one of these words has PostgreSQL as its database, though it names none.
ON_SERVER = ("install-job", "helpdesk.tickets")
# These pages are for a reader who has no database yet.
FROM_NOTHING = {"README.md", "quickstart.md", "loading.md", "attach.md", "measures.md"}
SET_UP = [
    "load runs.csv",
    "load devices.csv --kind entities",
    "load measures.csv --kind measures",
    "load incidents.csv --kind incidents",
    "train --until 2024-06-01",
    "score",
]
SERVER_URL = re.compile(r"postgresql://\S+/(\w+)")
PROGRAM = get_command(app)


class StoppedClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return samples.NOW.astimezone(tz)


def dbml(words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"dbml {shlex.join(words)}\n{result.output}"
    return result.output


def find_command(words):
    """The command that the words begin with, and the rest of them."""
    command = PROGRAM
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, quick_search):  # noqa: F811
    """The sample files, and dbml.db with its models. While it lasts, the clock stands and all training is brief."""
    folder = tmp_path_factory.mktemp("manual")
    estate = Simulation(seed=12, chain_count=3, days=demo.ESTATE.days, most_steps=4)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(times, "datetime", StoppedClock)
        patch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=200))
        patch.setattr(boosting, "MOST_ROUNDS", 3)
        patch.setitem(forest.DEFAULTS, "n_estimators", 3)
        patch.setattr(search, "MOST_TRIALS", 1)
        patch.setattr("dbml.models.training.family_names", lambda _: ["xgboost", "forest"])
        patch.setattr("dbml.structure.search.grid", lambda family: grid(family)[:1])
        patch.setattr("dbml.structure.networks.LEAST_BATCHES", 2)
        patch.setattr("dbml.structure.networks.MOST_PASSES", 1)
        patch.setattr(demo, "ESTATE", estate)
        patch.setattr(demo, "TRAINING_MOMENTS", 200)
        patch.setenv("DBML_RISK_WINDOWS", '["1d"]')
        patch.chdir(folder)
        samples.write_files(folder)
        for line in SET_UP:
            dbml(line.split())
        yield folder


@pytest.fixture
def folder(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def on_server(request, block):
    """Points each PostgreSQL URL in a text at a throwaway database, with the tables that its name promises."""

    @cache
    def url_of(name):
        is_migrated = name == "warehouse" and "dbml migrate" not in block.text
        url = stack.enter_context(request.getfixturevalue("postgresql_provider").create(migrated=is_migrated))
        with Database(url) as database:
            if name == "airflow":
                airflow = Airflow(database, database)
                airflow.show(airflow.create(WHOLE[-1])[-1])
            else:
                create_table(database, "ops", "job_log", samples.local_log())
                create_table(database, "helpdesk", "tickets", samples.tickets())
        return url

    with ExitStack() as stack:
        yield lambda text: SERVER_URL.sub(lambda match: url_of(match[1]), text)


def create_table(database, schema, name, rows):
    execute(database, f"create schema {schema}")
    with database.connect() as connection:
        rows.to_sql(name, connection, schema=schema, index=False)
        connection.commit()


@pytest.mark.parametrize("block", [block for block in blocks("sh") if block.commands("dbml")], ids=str)
def test_commands_run(block, folder, on_server, monkeypatch):
    if block.page in FROM_NOTHING:
        (folder / "dbml.db").unlink()
    if any(word in block.text for word in ON_SERVER):
        monkeypatch.setenv("DBML_URL", on_server("postgresql://host/warehouse"))
    for (assignment,) in (words for words in block.commands("export") if words[0].startswith("DBML_URL=")):
        monkeypatch.setenv("DBML_URL", on_server(assignment.removeprefix("DBML_URL=")))

    for words in block.commands("dbml"):
        if ONLY_PARSED.keys() & set(words):
            command, arguments = find_command(words)
            command.make_context("dbml", arguments)
        else:
            dbml([on_server(word) for word in words])


def test_commands_in_running_text_exist_with_their_options():
    unknown = []
    for page, words in mentioned_commands():
        command, arguments = find_command(words)
        options = {"--help"} | {name for parameter in command.params for name in parameter.opts}
        unknown += [(page, words, word) for word in arguments if word.startswith("--") and word not in options]

    assert unknown == []


@pytest.mark.parametrize("block", blocks("python"), ids=str)
def test_python_runs(block, folder):
    code = compile(block.text, str(block), "exec")
    if "on_cluster" in block.text:
        # Only its imports can run without a cluster.
        code = "\n".join(line for line in block.text.splitlines() if line.startswith("from "))
    with Database("sqlite:///dbml.db") as database:
        exec(code, {"database": database, "frame": samples.run_log().head(5)})


# tests/bi runs the queries of bi.md, and checks their answers.
@pytest.mark.parametrize("block", [block for block in blocks("sql") if block.page != "bi.md"], ids=str)
def test_sql_runs(block, prepared, request):
    statements = [statement for statement in block.text.split(";") if statement.strip()]
    if "from dbml_" in block.text:
        with Database(f"sqlite:///{prepared / 'dbml.db'}") as database:
            for statement in statements:
                select(database, statement)
        return
    # The rest is about the reader's own server. It is never committed, since roles are shared by all tests.
    stand_ins = [
        "create role dbml",
        "create schema cron create table job () create table job_run_details ()",
        "create schema ops create table log (job text, run_no int, stamp timestamp, code text)",
    ]
    with request.getfixturevalue("postgres_database").connect() as connection:
        for statement in stand_ins + statements:
            connection.execute(sqlalchemy.text(statement))
        connection.rollback()


@pytest.mark.parametrize("block", blocks("toml"), ids=str)
def test_settings_are_accepted(block, tmp_path):
    (tmp_path / "dbml.toml").write_text(block.text, encoding="utf-8")

    assert read_settings(tmp_path / "dbml.toml").model_fields_set
