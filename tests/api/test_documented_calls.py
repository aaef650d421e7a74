"""The Python calls that an earlier manual showed still work where they were."""

import inspect
import pkgutil
from annotationlib import Format

import pytest

# Each call's parameters in order. One that ends in = has a default, and those after * are keywords.
CALLS = {
    "database.connection:Database": "url settings= * statement_timeout=",
    "database.connection:Database.reading": "self snapshot=",
    "sources.load:load_files": "database paths options= * dry_run= progress=",
    "sources.load:load_table": "database table name options= * dry_run=",
    "sources.options:LoadOptions": "kind= columns= process= timezone= closed= "
    "date_order= decimal= encoding= sheet= statuses=",
    "models.training:train": "database until= * model= time_limit= seed= started_before= most_moments=",
    "models.backtest:backtest": "database start end= * every out= report= model_ids=",
    "models.management:list_models": "database",
    "models.management:promote": "database model_id task=",
    "models.management:roll_back": "database task=",
    "models.comparison:compare": "database model_ids=",
    "monitoring.tick:score": "database as_of= * engine=",
    "monitoring.board:read_board": "database",
    "monitoring.anomalies.overrides:override_cases": "database process case_ids verdict",
    "monitoring.anomalies.overrides:override_regime": "database process start",
    "risk.training:train": "database task until= * horizon= precision= family= tune=",
    "risk.scoring:score": "database as_of=",
    "risk.batch:score_batch": "database rows",
    "risk.fitting:fit": "examples family=",
    "risk.features:feature_batches": "session moments names",
    "risk.features:feature_names": "session windows= * until_ms=",
    "risk.moments:labelled_moments": "session horizon_ms= * since_ms= until_ms=",
    "risk.posted:posted_features": "session rows names",
    "structure.training:train_next_steps": "database until= * reason= choice=",
    "structure.assessment:assess": "database process= * model= leave_out= folds= search= trials= seed= out= track=",
    "drift.checking:check_drift": "database task= as_of=",
    "drift.retraining:retrain": "database task= * tune= force=",
    "cluster.shares:on_cluster": "database address",
    "simulation.history:Simulation": "seed= chain_count= days= most_steps= "
    "most_parents= first_day= fault_rate= change_rate= faults_from_day=",
    "simulation.history:Simulation.events": "self since= until=",
    "simulation.history:Simulation.event_batches": "self since= until=",
    "simulation.history:Simulation.schedules": "self",
    "simulation.history:Simulation.dependencies": "self",
    "simulation.history:Simulation.truth": "self",
    "simulation.floor:draw_finishes": "simulation as_of horizon= samples= seed=",
    "simulation.telemetry:Telemetry": "seed= entity_count= days= every= measure_count= start=",
    "simulation.telemetry:Telemetry.load": "self database",
    "simulation.telemetry:Telemetry.measures": "self",
}


@pytest.mark.parametrize("call", CALLS)
def test_a_documented_call_keeps_its_home_and_signature(call):
    found = pkgutil.resolve_name(f"dbml.{call}")
    parameters = inspect.signature(found, annotation_format=Format.STRING).parameters.values()
    positional, _, keywords = (part.split() for part in CALLS[call].partition("*"))
    names = [name.rstrip("=") for name in positional]

    assert found.__module__ == f"dbml.{call.partition(':')[0]}"
    assert [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD][: len(names)] == names
    assert {each.name for each in parameters} >= {name.rstrip("=") for name in keywords}
    assert {each.name for each in parameters if each.default is each.empty} <= {*positional, *keywords}
