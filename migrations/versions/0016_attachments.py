"""An attachment holds its own cursor. A rejected row names its case, and reports show only its mapped columns."""

from alembic import op

from dbml.database.ddl import BIG, KEY, LONG_TEXT, NAME, add_column, create_index, has_table, optional

revision = "0016"
down_revision = "0015"
retired_tables = ("dbml_live_statuses", "dbml_live_offsets", "dbml_live_stretches", "dbml_live_logs")

JOB_CURSOR = ("job_from", "job_next_from", "job_marked_ms", "job_near_until", "job_far_until")


def upgrade() -> None:
    # Earlier rows get no mapped_text: which of their cells were mapped was not kept.
    add_column("dbml_rejections", optional("mapped_text", LONG_TEXT))
    add_column("dbml_rejections", optional("process", NAME))
    add_column("dbml_rejections", optional("case_id", NAME))
    add_column("dbml_rejections", optional("rejected_ms", BIG))
    create_index("dbml_rejections_by_case", "dbml_rejections", "process, case_id")

    add_column("dbml_attachments", optional("source_key", KEY))
    for name in ("read_number", "read_ms", *JOB_CURSOR):
        add_column("dbml_attachments", optional(name, BIG))
    add_column("dbml_attachments", optional("read_cursor", LONG_TEXT))
    if has_table("dbml_live_statuses"):
        carry_cursors_over()


def carry_cursors_over() -> None:
    """A log has no row ranges yet, so Python reads it once more. Its rows keep their keys, and none is stored twice."""
    op.execute(
        """update dbml_attachments set read_number = 0, source_key = (
            select s.source_key from dbml_sources s where s.kind = 'attached' and s.name = dbml_attachments.name)"""
    )
    op.execute(
        """update dbml_attachments
        set (read_ms, job_from, job_next_from, job_marked_ms, job_near_until, job_far_until) = (
            select l.read_ms, l.recent_from, l.next_recent_from, l.marked_ms, l.near_until, l.far_until
            from dbml_live_logs l where l.source_key = dbml_attachments.source_key)"""
    )
    op.execute(
        r"""update dbml_attachments
        set read_cursor = (
                select '{"ranges"\: ' || s.stretches || '}'
                from dbml_live_stretches s where s.source_key = dbml_attachments.source_key),
            definition = replace(replace(definition,
                ',"stream"\:null', ',"measures"\:null'), ',"stream"\:{"kind"', ',"measures"\:{"kind"')"""
    )
    # Python may read what SQL rejected, and the question mark has it try.
    op.execute(
        """update dbml_live_rows set digest = digest || '?'
        where digest not like '%?' and (source_key, position) in (select source_key, position from dbml_rejections)"""
    )
