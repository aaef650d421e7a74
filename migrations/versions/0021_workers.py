"""A job's claim joins its health, and a tick's shares are called batches."""

from alembic import op

from dbml.database.ddl import BIG, BYTES, COUNT, FLAG, add_column, create_table, optional, required

revision = "0021"
down_revision = "0020"
# No share outlives its tick, so none is carried over.
retired_tables = ("dbml_job_claims", "dbml_shares")


def upgrade() -> None:
    add_column("dbml_job_health", optional("claimed_until_ms", BIG))
    op.execute(
        "insert into dbml_job_health (job) select job from dbml_job_claims "
        "where job not in (select job from dbml_job_health)"
    )
    op.execute(
        "update dbml_job_health set claimed_until_ms = "
        "(select claimed_until_ms from dbml_job_claims where dbml_job_claims.job = dbml_job_health.job)"
    )
    create_table(
        "dbml_tick_batches",
        required("tick_key", BIG),
        required("batch_number", COUNT),
        required("is_done", FLAG),
        required("arrow_rows", BYTES),
        key="tick_key, batch_number",
    )
