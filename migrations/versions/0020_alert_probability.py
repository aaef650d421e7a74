"""Stores alert_probability, so that the views can say what is at risk."""

import sqlalchemy as sa

from dbml.database.ddl import REAL, add_column

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    add_column("dbml_state", sa.Column("alert_probability", REAL, nullable=False, server_default=sa.text("0.4")))
