import sqlalchemy

from dbml.database.catalog import relations
from tests.support.logs import select


def test_everything_has_a_description():
    missing = [relation.name for relation in relations() if not relation.description]
    missing += [f"{r.name}.{column}" for r in relations() for column, text in r.columns.items() if not text]

    assert missing == [], "Add these to sql/descriptions.toml."


def test_the_catalog_lists_what_a_migration_creates(database):
    inspector = sqlalchemy.inspect(database.engine)

    assert {relation.name for relation in relations()} == {*inspector.get_table_names(), *inspector.get_view_names()}


def test_postgresql_carries_the_descriptions_as_comments(postgres_database):
    comments = select(
        postgres_database,
        "select relname, attname, obj_description(c.oid, 'pg_class'), col_description(c.oid, attnum) from pg_class c "
        "join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped "
        "where relname like 'dbml%' and relkind in ('r', 'v')",
    )

    assert sorted(comments) == sorted(
        (r.name, column, r.description, text) for r in relations() for column, text in r.columns.items()
    )
