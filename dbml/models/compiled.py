"""Compiles a registered model to the SQL statement that scores with it inside the database."""

import re

from dbml.database.session import Session
from dbml.database.statements import render
from dbml.errors import DbmlError
from dbml.models.runtime import PARTS, TimeModel

COLUMN_NAME = re.compile(r"[a-z][a-z0-9_]*")


def compile_model(model: TimeModel, dialect: str) -> str:
    """An insert into dbml_work_outputs from dbml_work_features."""
    from dbml.models.tree_sql import graph_to_sql

    # PostgreSQL reads a quoted number straight as a double, and a bare one by way of a decimal.
    threshold_format = "'{!r}'" if dialect == "postgresql" else "{!r}"
    try:
        if not set(PARTS) <= set(model.parts):
            raise DbmlError("only tree models translate")
        if not all(map(COLUMN_NAME.fullmatch, model.feature_names)):
            raise DbmlError("its list of features is damaged")
        parts = tuple(graph_to_sql(model.parts[part], threshold_format) for part in PARTS)
    except DbmlError as error:
        raise DbmlError(
            f"Model {model.key} ({model.family}) cannot be compiled to SQL: {error}. "
            "Score it with `dbml run`, or use `dbml train --model xgboost` or `--model forest`."
        ) from None
    # Past the cache, which would keep every model's megabytes for as long as the process lives.
    (statement,) = render.__wrapped__(
        "models/compiled#statement", dialect, model_key=str(model.key), features=tuple(model.feature_names), parts=parts
    )
    return statement


def store_compiled(session: Session, model: TimeModel | None) -> None:
    """Keep the SQL of the model that goes into use. While a job is installed, one with no SQL is refused."""
    try:
        statement = compile_model(model, session.dialect) if model else None
    except DbmlError:
        if session.value("models/compiled#job_interval") is not None:
            raise
        statement = None
    session.run("models/compiled#store", sql_text=statement)


def write_outputs_by_sql(session: Session, model: TimeModel) -> None:
    """Add to dbml_work_outputs as the in-database job does."""
    session.run_text(compiled_statement(session, model))


def compiled_statement(session: Session, model: TimeModel) -> str:
    stored: str | None = session.value("models/compiled#stored", model_key=model.key)
    return stored or compile_model(model, session.dialect)
