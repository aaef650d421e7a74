"""The grants for an owner, a job and a read-only BI role."""

from dbml.database import statements
from dbml.database.catalog import table_names
from dbml.database.connection import Database
from dbml.database.names import quote_name
from dbml.errors import DbmlError


def grants_script(database: Database, owner: str, job: str, bi: str) -> str:
    """For a DBA to read and run. The roles must exist. Nothing connects."""
    dialect = database.dialect
    if dialect == "sqlite":
        raise DbmlError("SQLite has no roles. The file's permissions say who may read and write it.")
    schema = database.schema or ("public" if dialect == "postgresql" else owner)
    names = {"schema": schema, "owner": owner, "job": job, "bi": bi}
    quoted = {role: quote_name(name, dialect) for role, name in names.items()}
    sections = {
        "owner": "Before `dbml migrate`, as an administrator: the owner, who migrates.",
        "job": "After `dbml migrate`: the job, which loads, trains and scores. Add select on attached tables.",
        "bi": "After `dbml migrate`: BI tools, which read the report views.",
    }
    return "\n".join(
        f"-- {heading}\n"
        + "".join(
            f"{grant};\n"
            for grant in statements.render(f"schema/grants#{role}", dialect, **quoted, **_objects(dialect))
        )
        for role, heading in sections.items()
    )


def extend_job_grants(dialect: str) -> tuple[str, ...]:
    """The statements that give a job role its rights on what an upgrade has added or recreated."""
    return statements.render("schema/grants#extend", dialect, **_objects(dialect))


def _objects(dialect: str) -> dict[str, tuple[str, ...]]:
    # Oracle's work tables belong to the owner. PostgreSQL's belong to each session.
    work_tables = statements.work_table_names(dialect) if dialect == "oracle" else []
    return {
        "tables": (*table_names(), *work_tables),
        "views": tuple(statements.view_names(dialect)),
        "reports": tuple(statements.report_names()),
    }
