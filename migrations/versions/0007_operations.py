"""Claims on periodic jobs, retention's progress, and what the in-database job runs."""

from dbml.database.ddl import BIG, COUNT, KEY, LONG_TEXT, NAME, WORD, add_column, create_table, optional, required

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    create_table("dbml_job_claims", required("job", WORD), required("claimed_until_ms", BIG), key="job")
    create_table("dbml_compiled_models", required("model_key", KEY), required("sql_text", LONG_TEXT), key="model_key")
    create_table(
        "dbml_job_statements",
        required("statement_number", COUNT),
        required("job", NAME),
        required("sql_text", LONG_TEXT),
        key="statement_number",
    )
    add_column("dbml_state", optional("thinned_until_ms", BIG))
    add_column("dbml_state", optional("installed_job_every_ms", BIG))
