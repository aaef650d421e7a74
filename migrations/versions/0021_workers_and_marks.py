"""A job's claim joins its health, a tick's shares are called batches, and overrides become marks on their cases."""

from alembic import op

from dbml.database.ddl import BIG, BYTES, COUNT, FLAG, add_column, create_table, optional, required

revision = "0021"
down_revision = "0020"
# No share outlives its tick, so none is carried over.
retired_tables = (
    *("dbml_job_claims", "dbml_shares", "dbml_case_overrides"),
    # Work tables that have gone or have new names. Only Oracle stores them.
    *(f"dbml_work_{name}" for name in ("landmarks", "norm_runs", "refits", "scenarios", "trails", "usual_steps")),
)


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
    op.execute("delete from dbml_case_marks where reason in ('by_user', 'kept')")
    op.execute(
        "insert into dbml_case_marks (case_key, reason) "
        "select case_key, case is_kept when 1 then 'kept' else 'by_user' end from dbml_case_overrides"
    )
