"""The schema that dbml lives in, and the names of schemas and roles in generated SQL."""

import re

from dbml.database.session import Session
from dbml.errors import DbmlError

# No character here can end a quoted name, a string or a dollar-quoted block, or start a bind parameter.
SAFE_NAME = re.compile(r"\w[\w .@#-]{0,62}")


def quote_name(name: str, dialect: str) -> str:
    """Quote a schema or role. As in SQLAlchemy, a lower-case name on Oracle stands for the upper-case one."""
    if not SAFE_NAME.fullmatch(name):
        raise DbmlError(f"Cannot use {name!r} as a name. Use up to 63 letters, digits, spaces and _ . @ # -")
    return f'"{name.upper() if dialect == "oracle" and name.islower() else name}"'


def find_schema(session: Session) -> str | None:
    """The schema with dbml's tables: the one that plain names resolve to, or else the only one in sight."""
    if session.dialect == "sqlite":
        return None
    found = session.rows("schema/location#installations")
    candidates: list[str] = [name for name, is_default in found if is_default] or [name for name, _ in found]
    if len(candidates) > 1:
        raise DbmlError(
            f"dbml is installed in several schemas: {', '.join(candidates)}. "
            "Name one with schema_name in dbml.toml, or in DBML_SCHEMA_NAME."
        )
    return candidates[0] if candidates else None
