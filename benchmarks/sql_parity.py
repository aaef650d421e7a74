"""Check that SQL and ONNX Runtime agree on real logs, at eight random events of every case.

Run it as `python -m benchmarks.sql_parity DATA_FOLDER`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks import harness
from dbml.database.connection import Database
from dbml.database.session import Session
from dbml.learning.parity import split_thresholds
from dbml.models import features, storage
from dbml.models.compiled import write_outputs_by_sql
from dbml.models.runtime import PARTS, TimeModel, write_outputs
from dbml.models.training import train
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions

MOMENTS_PER_CASE = 8


def times_left(session: Session) -> np.ndarray:
    """The point and both ends of the uncalibrated interval, in milliseconds."""
    query = "select o.*, estimate_ms, scale_ms from dbml_work_outputs o join dbml_work_features using (moment_key)"
    rows = pd.read_sql(f"{query} order by moment_key", session.connection)
    outputs = rows[list(PARTS)].to_numpy()
    return rows[["estimate_ms"]].to_numpy() + rows[["scale_ms"]].to_numpy() * outputs * (1 + abs(outputs))


def compare(session: Session, model: TimeModel, moments: pa.Table) -> dict[str, float]:
    features.request_moments(session, moments)
    found = features.compute_features(session)
    write_outputs(session, model, found)
    by_onnx = times_left(session)
    session.clear("dbml_work_outputs")
    write_outputs_by_sql(session, model)
    matrix = found[model.feature_names].to_numpy(np.float32)
    thresholds = split_thresholds(model.parts["point"])
    is_tied = np.any([np.isin(matrix[:, column], np.float32(values)) for column, values in thresholds.items()], axis=0)
    return {
        "moments": len(by_onnx),
        "with a missing value": int(np.isnan(matrix).any(axis=1).sum()),
        "on a threshold": int(is_tied.sum()),
        # A prediction is never under a second.
        "worst": np.max(abs(times_left(session) - by_onnx) / np.maximum(abs(by_onnx), 1000)),
    }


def check(dialect: str, log: Path) -> dict[str, object]:
    with harness.throwaway_database(dialect) as url, Database(url) as database:
        load_files(database, [log], LoadOptions(closed=True))
        key = train(database).model_id
        if key is None:
            return {"log": log.name, "database": dialect, "cases": "too few to train on"}
        with database.reading() as session:
            model = storage.read_model(session, key)
            cases = pd.read_sql("select case_key, event_count from dbml_case_facts order by 1", session.connection)
            keys, counts = np.repeat(cases.to_numpy(np.int64), MOMENTS_PER_CASE, axis=0).T
            moments = features.moments_at_events(keys, np.random.default_rng(0).integers(1, counts, endpoint=True))
            features.use_encodings(session, model.encodings)
            batches = pd.DataFrame([compare(session, model, batch) for batch in features.in_batches(moments)])
    counted = {name: int(total) for name, total in batches.drop(columns="worst").sum().items()}
    worst = {"worst relative difference": batches["worst"].max()}
    return {"log": log.name, "database": dialect, "cases": len(cases), **counted, **worst}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds chains/")
    parser.add_argument("--database", choices=harness.DIALECTS, help="only this one")
    options = parser.parse_args()
    dialects = [options.database] if options.database else harness.DIALECTS
    logs = sorted(options.data.glob("chains/*.csv.gz"))
    harness.print_table([check(dialect, log) for log in logs for dialect in dialects])


if __name__ == "__main__":
    main()
