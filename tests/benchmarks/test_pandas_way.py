"""The baseline must do the same job as the views, or timing it beside them would mean nothing."""

from datetime import timedelta

import numpy as np
import pandas as pd

from benchmarks import pandas_way
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table


def test_views_and_pandas_way_both_find_the_simulated_truth(database):
    simulation = Simulation(seed=3, chain_count=12, days=28, most_steps=40)
    now = simulation.end - timedelta(hours=21)
    load_table(database, simulation.events(until=now), "log")

    results = pandas_way.analyse(pandas_way.read_log(database.engine), int(now.timestamp() * 1000))

    views = pd.read_sql("select case_key, process, case_id, net_seconds from dbml_cases", database.engine)
    cases = simulation.truth().merge(views, on=["process", "case_id"], suffixes=("", "_in_view"))
    ended = cases[cases["ended_at"] <= now]
    assert (ended["restart_seconds"] > 0).sum() > 5
    np.testing.assert_array_equal(ended["net_seconds_in_view"], ended["net_seconds"])
    np.testing.assert_array_equal(results.cases.loc[ended["case_key"], "net_ms"] / 1000, ended["net_seconds"])
    assert set(results.remaining_ms.dropna().index) == set(cases["case_key"]) - set(ended["case_key"]) != set()
    query = "select mean_ms, usual_margin_ms from dbml_weekday_facts order by process_key, weekday"
    expected = pd.read_sql(query, database.engine).astype(float)
    np.testing.assert_allclose(results.weekday_stats[["mean", "usual_margin"]], expected, rtol=0.01)
