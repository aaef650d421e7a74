"""A family is one module, and one line of the catalog."""

import sys
from dataclasses import replace

import numpy as np

from dbml.learning.families.catalog import FAMILIES, FamilyListing, Use
from dbml.learning.families.family import Family
from dbml.learning.graphs import Builder
from dbml.learning.runtime import INPUT_NAME
from dbml.models import sampling
from dbml.models.management import list_models
from dbml.models.training import train
from tests.support.logs import load
from tests.support.training import day_and_night_runs, on_one_database


class Constant(Family):
    def fit_quantiles(self, fit, parameters):
        def graph(level):
            builder = Builder(fit.training.features.shape[1])
            column = builder.add("Gather", INPUT_NAME, builder.constant(np.array([0])), axis=1)
            value = builder.constant(np.float32(np.quantile(fit.training.targets, level)))
            return builder.finish(builder.add("Where", builder.add("IsNaN", column), value, value))

        return {part: graph(level) for part, level in fit.quantiles.items()}


@on_one_database
def test_a_listed_family_is_trained_judged_and_stored(database, monkeypatch):
    monkeypatch.setattr(sampling, "CHAIN_MIX", replace(sampling.CHAIN_MIX, most=300))
    monkeypatch.setitem(sys.modules, "dbml.learning.families.constant", sys.modules[__name__])
    monkeypatch.setitem(FAMILIES, "constant", FamilyListing("constant:Constant", Use.QUANTILES, ()))
    load(database, day_and_night_runs(range(40)))

    training = train(database, model="constant")

    assert training.validation.coverage > 0.5
    assert [(model.family, "plain statistics" in model.reason) for model in list_models(database)] == [
        ("constant", True)
    ]
