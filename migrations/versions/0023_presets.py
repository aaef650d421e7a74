"""Presets remember which run is part of which."""

from dbml.database.ddl import NAME, create_table, optional, required

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    create_table(
        "dbml_run_tree", required("run_id", NAME), required("process", NAME), optional("parent_id", NAME), key="run_id"
    )
