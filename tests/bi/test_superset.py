"""The dashboard against the views, without Superset. `make superset` tries it in the real one."""

import json
import re
import zipfile

import pytest
import yaml
from sqlalchemy import make_url
from typer.testing import CliRunner

from dbml.bi.export import EXPORT_ROOT, write_superset_export
from dbml.cli.app import app
from dbml.database.connection import Database
from dbml.database.statements import report_names
from dbml.errors import DbmlError
from tests.support.logs import select


def documents(folder):
    return [yaml.safe_load(path.read_bytes()) for path in sorted((EXPORT_ROOT / folder).rglob("*.yaml"))]


def read_zip(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def names_in(params):
    """The columns and metrics that a chart asks its dataset for."""
    return {
        *(params[key] for key in ("metric", "x_axis", "x_axis_sort") if key in params),
        *(name for key in ("metrics", "groupby", "all_columns", "column_config") for name in params.get(key, [])),
        *(json.loads(order)[0] for order in params.get("order_by_cols", [])),
        *(rule["subject"] for rule in params["adhoc_filters"]),
        *(rule["column"] for rule in params.get("conditional_formatting", [])),
    }


def test_every_dataset_is_a_report_view_whose_columns_and_metrics_can_be_selected(postgres_database):
    for dataset in documents("datasets"):
        assert dataset["table_name"] in report_names()
        columns = [column.get("expression", column["column_name"]) for column in dataset["columns"]]
        metrics = ["count(*)", *(metric["expression"] for metric in dataset["metrics"])]

        assert select(postgres_database, f"select {', '.join(columns)} from {dataset['table_name']} limit 0") == []
        assert len(select(postgres_database, f"select {', '.join(metrics)} from {dataset['table_name']}")) == 1


def test_every_chart_is_on_the_dashboard_and_names_only_what_its_dataset_has():
    offered = {
        dataset["uuid"]: {column["column_name"] for column in dataset["columns"]}
        | {metric["metric_name"] for metric in dataset["metrics"]}
        for dataset in documents("datasets")
    }
    charts, (dashboard,) = documents("charts"), documents("dashboards")
    placed = [part["meta"]["uuid"] for name, part in dashboard["position"].items() if name.startswith("CHART-")]

    assert sorted(placed) == sorted(chart["uuid"] for chart in charts) != []
    for chart in charts:
        assert names_in(chart["params"]) - offered[chart["dataset_uuid"]] == set(), chart["slice_name"]


def test_no_table_reads_a_jobs_name_as_html():
    tables = [chart["params"] for chart in documents("charts") if chart["viz_type"] == "table"]

    assert {table["allow_render_html"] for table in tables} == {False}


def test_the_zip_logs_in_as_the_read_only_role_and_holds_no_password(tmp_path):
    url = "postgresql://owner:hunter2@warehouse.invalid:5433/jobs?sslmode=require&sslpassword=hunter3"
    out = tmp_path / "dashboard.zip"

    result = CliRunner().invoke(app, ["superset", "--db", url, "--schema", "on: call", "--out", str(out)])

    assert result.exit_code == 0
    files = read_zip(out)
    assert len(files) == len(list(EXPORT_ROOT.rglob("*.yaml")))
    assert "hunter" not in str(files) + result.output
    assert yaml.safe_load(files["dbml/databases/dbml.yaml"])["sqlalchemy_uri"] == (
        "postgresql+psycopg2://dbml_bi:XXXXXXXXXX@warehouse.invalid:5433/jobs?sslmode=require"
    )
    assert {yaml.safe_load(text)["schema"] for name, text in files.items() if "/datasets/" in name} == {"on: call"}


def test_the_schema_is_found_and_an_existing_file_is_kept(postgres_database, tmp_path):
    out = tmp_path / "dashboard.zip"
    write_superset_export(postgres_database, out, "analyst")

    with pytest.raises(DbmlError, match="exists already"):
        write_superset_export(postgres_database, out, "another")

    files = {name: yaml.safe_load(text) for name, text in read_zip(out).items()}
    assert files["dbml/datasets/dbml/dbml_runs.yaml"]["schema"] == "public"
    assert make_url(files["dbml/databases/dbml.yaml"]["sqlalchemy_uri"]).username == "analyst"


def test_a_database_that_the_dashboard_cannot_read_is_refused(database_url, dialect, tmp_path):
    message = "no dbml tables" if dialect == "postgresql" else "is for PostgreSQL"
    with Database(database_url) as database, pytest.raises(DbmlError, match=message):
        write_superset_export(database, tmp_path / "dashboard.zip", "dbml_bi")

    assert not (tmp_path / "dashboard.zip").exists()


def test_the_dashboard_has_no_threshold_of_its_own():
    assert not [path.name for path in EXPORT_ROOT.rglob("*.yaml") if re.search(r"probability\s*[>≥]", path.read_text())]
