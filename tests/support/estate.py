"""One small simulated estate, and a database that holds it with a trained model."""

from datetime import timedelta

from dbml.models.management import promote
from dbml.models.training import train
from dbml.simulation.history import Simulation
from dbml.sources.load import load_table

ESTATE = Simulation(seed=3, chain_count=6, days=15, most_steps=8)
FEW_MOMENTS = 1200


def busiest_moment():
    """The middle of the last day's run that overlaps most others."""
    runs = ESTATE.truth()
    runs = runs[(runs["state"] == "finished") & (runs["started_at"] > ESTATE.end - timedelta(days=1))]
    middles = runs["started_at"] + (runs["ended_at"] - runs["started_at"]) / 2
    busiest = max(middles, key=lambda moment: ((runs["started_at"] < moment) & (moment < runs["ended_at"])).sum())
    return busiest.floor("s").to_pydatetime()


def load_and_train(database, until, family="xgboost"):
    load_table(database, ESTATE.events(until=until), "estate")
    model_id = train(database, until - timedelta(days=1), model=family, most_moments=FEW_MOMENTS).model_id
    promote(database, model_id)
    return model_id
