"""Five small tables about models become columns, or rows, of the tables that they described."""

from alembic import op

from dbml.database.ddl import BIG, KEY, LONG_TEXT, REAL, SENTENCE, add_column, optional

revision = "0017"
down_revision = "0016"
retired_tables = (
    "dbml_compiled_models",
    "dbml_followed_model",
    "dbml_model_processes",
    "dbml_risk_experiment",
    "dbml_risk_thresholds",
)


def upgrade() -> None:
    fold_into_pointers()
    fold_processes()
    fold_risk()


def fold_into_pointers() -> None:
    add_column("dbml_active_models", optional("followed_key", KEY))
    add_column("dbml_active_models", optional("sql_text", LONG_TEXT))
    op.execute(
        "update dbml_active_models set followed_key = (select max(model_key) from dbml_followed_model) "
        "where task = 'next_step'"
    )
    # The stored statement names a table that goes too.
    op.execute(
        "update dbml_active_models set sql_text = ("
        "select replace(kept.sql_text, 'dbml_model_processes where', "
        "'dbml_model_encodings where kind = ''covered'' and') "
        "from dbml_compiled_models kept where kept.model_key = dbml_active_models.model_key)"
    )


def fold_processes() -> None:
    op.execute("delete from dbml_model_encodings where kind = 'covered'")
    op.execute(
        "insert into dbml_model_encodings (model_key, process_key, kind, subject) "
        "select model_key, process_key, 'covered', 0 from dbml_model_processes"
    )


def fold_risk() -> None:
    for name in ("wanted_precision", "threshold"):
        add_column("dbml_model_versions", optional(name, REAL))
        op.execute(
            f"update dbml_model_versions set {name} = "  # noqa: S608
            f"(select kept.{name} from dbml_risk_thresholds kept where kept.model_key = dbml_model_versions.model_key)"
        )
    for name, old_name, kind in (
        ("control_share", "control_share", REAL),
        ("control_attributes", "attribute_names", SENTENCE),
        ("control_seed", "seed", BIG),
    ):
        add_column("dbml_state", optional(name, kind))
        op.execute(f"update dbml_state set {name} = (select kept.{old_name} from dbml_risk_experiment kept)")  # noqa: S608
