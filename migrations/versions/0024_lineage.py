"""An inbox for received OpenLineage events, and what OpenLineage and dbt need from one load to the next."""

from dbml.database.ddl import BIG, COUNT, FLAG, LONG_TEXT, NAME, WORD, create_index, create_table, required

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    create_table(
        "dbml_lineage_inbox",
        required("group_id", WORD),
        required("received_ms", BIG),
        required("event_count", COUNT),
        required("events", LONG_TEXT),
        key="group_id",
    )
    create_table(
        "dbml_lineage_datasets",
        required("job", NAME),
        required("dataset", WORD),
        required("is_output", FLAG),
        required("seen_ms", BIG),
        key="job, dataset, is_output",
    )
    create_index("dbml_lineage_datasets_by_name", "dbml_lineage_datasets", "dataset, is_output")
    create_table(
        "dbml_dbt_graphs",
        required("project", NAME),
        required("generated_ms", BIG),
        required("parents", LONG_TEXT),
        key="project",
    )
    create_table(
        "dbml_dbt_invocations",
        required("process", NAME),
        required("invocation_id", WORD),
        required("started_ms", BIG),
        required("ended_ms", BIG),
        required("is_retry", FLAG),
        required("has_failed", FLAG),
        required("case_process", NAME),
        required("case_id", NAME),
        key="process, invocation_id",
    )
