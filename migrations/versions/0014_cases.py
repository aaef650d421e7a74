"""Two queues take the place of seven, and a case records what keeps it from counting as a good run."""

import sqlalchemy as sa
from alembic import op

from dbml.database.ddl import BIG, COUNT, KEY, NAME, WORD, add_column, create_index, create_table, optional, required

revision = "0014"
down_revision = "0013"
retired_tables = (
    *("dbml_changed_days", "dbml_changed_processes", "dbml_changed_runs"),
    *("dbml_watched_cases", "dbml_followed_cases", "dbml_steps_to_compare"),
)

DAY_MS = 86_400_000


def upgrade() -> None:
    create_queues()
    add_case_columns()
    # This table goes last, so while it is there nothing has been taken from the new queues.
    if is_table("dbml_changed_cases"):
        carry_queued_work_over()
        judge_closed_cases_again()
        op.drop_table("dbml_changed_cases")


def is_table(name: str) -> bool:
    """A view of that name does not count."""
    context = op.get_context()
    return context.as_sql or name in sa.inspect(op.get_bind()).get_table_names(context.version_table_schema)


def create_queues() -> None:
    create_table(
        "dbml_case_queue",
        required("consumer", WORD),
        required("case_key", KEY),
        optional("due_ms", BIG),
        optional("checked_ms", BIG),
        optional("passed_count", COUNT),
        optional("digest", WORD),
        key="consumer, case_key",
    )
    create_table(
        "dbml_process_queue", required("consumer", WORD), required("process_key", KEY), optional("from_ms", BIG)
    )


def add_case_columns() -> None:
    for column in (optional("closed_as", WORD), optional("first_key", KEY), optional("from_ms", BIG)):
        add_column("dbml_case_keys", column)
    create_index("dbml_case_keys_by_first", "dbml_case_keys", "first_key, from_ms")
    add_column("dbml_case_facts", optional("lost_row_count", COUNT))
    add_column("dbml_rejections", optional("activity", NAME))
    add_column("dbml_rejections", optional("occurred_ms", BIG))


def judge_closed_cases_again() -> None:
    """The judgement needs Python, so a case that was not finished stays so until a refresh has made it."""
    has_closed_file = "exists (select 1 from dbml_sources where closed_running_after_ms is not null)"
    for closed_as, condition in {"failed": "state = 'failed'", "open": "ended_ms is null"}.items():
        op.execute(
            f"update dbml_case_keys set closed_as = '{closed_as}' "  # noqa: S608
            f"where case_key in (select case_key from dbml_case_facts where {condition}) and {has_closed_file}"
        )
    op.execute(
        "insert into dbml_process_queue (consumer, process_key) "  # noqa: S608
        f"select 'closed', process_key from dbml_processes where {has_closed_file}"
    )


def carry_queued_work_over() -> None:
    op.execute("delete from dbml_case_queue")
    op.execute("delete from dbml_process_queue")
    for columns, select in [
        ("", "'refresh', case_key from dbml_changed_cases"),
        (", due_ms, checked_ms", "'flags', case_key, due_ms, checked_ms from dbml_watched_cases"),
        (
            ", due_ms, passed_count, digest",
            "'next_step', case_key, due_ms, passed_count, digest from dbml_followed_cases",
        ),
        (", due_ms", "'step_outliers', case_key, max(ended_ms) from dbml_steps_to_compare group by case_key"),
    ]:
        op.execute(f"insert into dbml_case_queue (consumer, case_key{columns}) select {select}")
    for columns, select in [
        ("", "'statistics', process_key from dbml_changed_processes"),
        (", from_ms", f"'statistics', process_key, local_day * {DAY_MS}.0 from dbml_changed_days"),
        (", from_ms", "'runs', process_key, from_ms from dbml_changed_runs"),
    ]:
        op.execute(f"insert into dbml_process_queue (consumer, process_key{columns}) select {select}")
