from datetime import timedelta

from dbml.forecast.computing import forecast_as_of
from dbml.operations.retention import apply_retention
from tests.support.nights import at, case, load_three_chains, select, tick

HISTORY = f"""
    select * from dbml_forecast_history where process = 'report' and activity is null
    and scheduled_at between '{at(11):%F %T}' and '{at(12):%F %T}' order by forecast_at
"""


def load_a_night_with_a_restart(database):
    restart = case("extract", at(11, "03:00"), 30, case_id="night")
    load_three_chains(database, case("extract", at(11, "01:00"), 10, "error", case_id="night"), restart)


def test_only_changes_that_matter_are_kept_and_retention_thins_them(database):
    load_a_night_with_a_restart(database)
    for minute in range(5):
        tick(database, at(11, "00:30") + timedelta(minutes=minute))
    assert len(select(database, HISTORY)) == 1

    moments = [at(11, "01:11") + timedelta(minutes=12 * number) for number in range(12)]
    latest = [tick(database, moment)["report"] for moment in moments]
    history = select(database, HISTORY)
    assert 3 < len(history) < 12
    for moment, shown in zip(moments, latest, strict=True):
        kept = history[history["forecast_at"] <= moment].iloc[-1]
        assert kept["state"] == shown.state
        assert abs(kept["miss_probability"] - shown.miss_probability) < 0.1

    blocked = "select * from dbml_forecast_history where state = 'blocked'"
    assert len(select(database, blocked)) > 1
    apply_retention(database, at(11) + timedelta(days=400))
    assert len(select(database, blocked)) == 1
    thinned = select(database, HISTORY)
    assert set(thinned["state"]) == set(history["state"])
    first_warnings = (rows[rows["miss_probability"] > 0.4].iloc[0]["forecast_at"] for rows in (history, thinned))
    assert len(set(first_warnings)) == 1


def test_a_past_moment_is_forecast_as_its_tick_did_and_nothing_is_written(database):
    load_a_night_with_a_restart(database)
    stored = "select * from dbml_run_forecasts order by run_number"
    live = {}
    for moment in (at(11, "00:30"), at(11, "01:05"), at(11, "01:40"), at(11, "03:10"), at(12, "00:00")):
        tick(database, moment)
        with database.connect() as connection:
            step_etas = connection.exec_driver_sql("select eta_ms from dbml_latest_steps").scalars().all()
            live[moment] = list(map(tuple, connection.exec_driver_sql(stored))), step_etas
    tables = [stored, "select * from dbml_past_forecasts", "select * from dbml_state"]
    before = [select(database, query) for query in tables]

    for moment, (rows, step_etas) in live.items():
        replayed = forecast_as_of(database, moment)
        assert list(map(tuple, replayed.runs)) == rows
        assert [step.eta_ms for step in replayed.steps] == step_etas
    assert all(select(database, query).equals(rows) for query, rows in zip(tables, before, strict=True))
