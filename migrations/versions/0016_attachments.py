"""A rejected row names its case, and reports show only its mapped columns."""

from dbml.database.ddl import BIG, LONG_TEXT, NAME, add_column, create_index, optional

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    # Earlier rows get no mapped_text: which of their cells were mapped was not kept.
    for name, column_type in {"mapped_text": LONG_TEXT, "process": NAME, "case_id": NAME, "rejected_ms": BIG}.items():
        add_column("dbml_rejections", optional(name, column_type))
    create_index("dbml_rejections_by_case", "dbml_rejections", "process, case_id")
