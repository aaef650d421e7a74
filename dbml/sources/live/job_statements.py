"""Keeps the SQL that reads the attached tables of this database where the in-database job finds it."""

import pyarrow as pa

from dbml.database.session import Session
from dbml.database.statements import NOW_MARK, replace_binds
from dbml.sources.live.definition import Attachment
from dbml.sources.live.queries import sync_statements


def store_job_statements(session: Session, followed: dict[int, Attachment]) -> None:
    """`followed` has every attachment that is followed, by its source key."""
    session.run("operations/job#clear_statements")
    statements = [
        (attachment.job, replace_binds(statement, lambda _: NOW_MARK))
        for source_key, attachment in followed.items()
        if attachment.log and not attachment.source_url
        for statement in sync_statements(attachment.log, source_key, session.dialect)
    ]
    rows = [{"statement_number": n, "job": job, "sql_text": text} for n, (job, text) in enumerate(statements)]
    session.insert("dbml_job_statements", pa.Table.from_pylist(rows))
