"""The lookup rows that turn activities and attributes into a model's features."""

from dbml.database.ddl import KEY, NAME, REAL, WORD, create_index, create_table, optional, required

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    create_table(
        "dbml_model_encodings",
        required("model_key", KEY),
        required("process_key", KEY),
        required("kind", WORD),
        required("subject", KEY),
        optional("label", NAME),
        optional("code", REAL),
    )
    create_index("dbml_model_encodings_by_model", "dbml_model_encodings", "model_key")
