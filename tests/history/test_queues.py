from alembic import command

from dbml.database.connection import Database
from dbml.database.schema import alembic_config, migrate
from tests.support.logs import execute, select


def test_an_upgrade_carries_over_what_waited_in_each_of_the_seven_queues(database_url):
    with Database(database_url) as database:
        command.upgrade(alembic_config(database), "0013")
        execute(
            database,
            "insert into dbml_changed_cases values (1)",
            "insert into dbml_watched_cases values (1, 10, 11)",
            "insert into dbml_followed_cases values (1, 20, 3, 'abc')",
            "insert into dbml_steps_to_compare values (1, 1, 30, 5), (1, 2, 31, 5)",
            "insert into dbml_changed_days values (7, 20000)",
            "insert into dbml_changed_processes values (8)",
            "insert into dbml_changed_runs values (9, 40)",
        )

        migrate(database)

        assert set(select(database, "select * from dbml_case_queue")) == {
            ("refresh", 1, None, None, None, None),
            ("flags", 1, 10, 11, None, None),
            ("next_step", 1, 20, None, 3, "abc"),
            ("step_outliers", 1, 31, None, None, None),
        }
        assert set(select(database, "select * from dbml_process_queue")) == {
            ("statistics", 7, 20000 * 86_400_000),
            ("statistics", 8, None),
            ("runs", 9, 40),
        }
