"""How well incidents and step failures are foretold, beside the baselines.

    python -m benchmarks.risk DATA_FOLDER [--only telemetry|steps] [--validation]

Both are split by time. --validation stays inside the training period, and is for making design choices.
"""

import argparse
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, brier_score_loss, precision_score, recall_score

from benchmarks.accuracy_steps import cases_by_start
from benchmarks.harness import DIALECTS, print_table, throwaway_database, timed
from benchmarks.thesis_risk import Answers, thesis_answers, thesis_features
from dbml.database.connection import Database
from dbml.learning.families.catalog import Use, family_names
from dbml.risk.backtest import backtest
from dbml.risk.model import INCIDENT_RISK, STEP_FAILURE, require_model
from dbml.risk.tasks import source_of
from dbml.risk.training import read_examples, train
from dbml.sources.load import load_files
from dbml.sources.options import LoadOptions
from dbml.times import from_ms, now_ms, to_ms

PRECISION = 0.9
# Training ends, the test begins, and the test ends.
TEST_DATES = ("2015-08-29", "2015-09-01", "2016-01-02")
VALIDATION_DATES = ("2015-06-12", "2015-06-15", "2015-08-27")
TEST_SHARES, VALIDATION_SHARES = (0.7, 1.0), (0.5, 0.7)
RATE_WINDOWS = (2, 3, 4, 5, 7, 10, 14, 21, 30, 60, 120)


def telemetry(database: Database, folder: Path, family: str, is_validation: bool) -> list[dict[str, object]]:
    for kind in ("entities", "measures", "signals", "incidents"):
        load_files(database, [folder / "telemetry" / f"{kind}.csv.gz"], LoadOptions(kind))
    dates = VALIDATION_DATES if is_validation else TEST_DATES
    until, start, end = (datetime.fromisoformat(date).replace(tzinfo=UTC) for date in dates)
    _, seconds = timed(train, database, INCIDENT_RISK, until, precision=PRECISION, family=family)
    rows = _replayed(database, start, end, INCIDENT_RISK)
    ours = Answers(*(rows[name].to_numpy() for name in ("probability", "is_flagged", "kind")))
    results = [{**_judged(f"dbml, {family}", rows["actual"], rows["actual_kind"], ours), "training seconds": seconds}]

    with database.reading() as session:
        source = source_of(require_model(session, INCIDENT_RISK))
        names = source.feature_names(session, to_ms(until))
        known = read_examples(session, source, source.labelled(session, to_ms(until)), names)
        later = source.labelled(session, now_ms(), to_ms(start))
        test = read_examples(session, source, later[later["moment_ms"] <= to_ms(end)], names)
    for name, own in (("thesis", thesis_features(names)), ("thesis, given dbml's features", names)):
        answers = thesis_answers(known.only(own), test.only(own), PRECISION)
        results.append(_judged(name, test.rows["label"], test.rows["kind"], answers))
    return results


def steps(database: Database, folder: Path, family: str, is_validation: bool) -> list[dict[str, object]]:
    load_files(database, [folder / "chains" / "conservation_nightly.csv.gz"], LoadOptions(closed=True))
    starts = cases_by_start(database)["started_ms"].to_numpy()
    start_ms, end_ms = (
        starts[min(int(share * len(starts)), len(starts) - 1)]
        for share in (VALIDATION_SHARES if is_validation else TEST_SHARES)
    )
    _, seconds = timed(train, database, STEP_FAILURE, from_ms(start_ms), family=family)
    rows = _replayed(database, from_ms(starts[0]), from_ms(end_ms), STEP_FAILURE).dropna(subset="activity")
    rows = rows.sort_values("scored_at", kind="stable")
    # The baselines come from the outcomes alone, with none of dbml's features.
    before = rows.groupby("activity")["actual"].shift()
    rates = {
        window: before.groupby(rows["activity"]).transform(lambda own, window=window: own.rolling(window, 1).mean())
        for window in RATE_WINDOWS
    }
    is_test = (rows["is_seen_in_training"] == 0) & before.notna()
    is_seen = (rows["is_seen_in_training"] == 1) & before.notna()
    is_held_out = is_seen & (is_seen.cumsum() > 0.75 * is_seen.sum())
    window = min(rates, key=lambda w: brier_score_loss(rows["actual"][is_held_out], rates[w][is_held_out]))
    last_kind = rows.groupby("activity")["actual_kind"].transform(lambda own: own.ffill().shift()).fillna("none")
    test = rows[is_test]

    def judged(name: str, probabilities: pd.Series, is_flagged: pd.Series, kinds: pd.Series) -> dict[str, object]:
        answers = Answers(*(column[is_test].to_numpy() for column in (probabilities, is_flagged, kinds)))
        return _judged(name, test["actual"], test["actual_kind"], answers)

    return [
        {
            **judged(f"dbml, {family}", rows["probability"], rows["is_flagged"], rows["kind"]),
            "training seconds": seconds,
        },
        judged("same as last night", before, before == 1, last_kind),
        judged(f"failure rate of the last {window} runs", rates[window], rates[window] >= 0.5, last_kind),
    ]


def _replayed(database: Database, start: datetime, end: datetime, task: str) -> pd.DataFrame:
    """What `risk backtest` writes: the moments whose outcome is known, each with its likeliest kind."""
    with tempfile.TemporaryDirectory() as folder:
        backtest(database, start, end, out=(path := Path(folder) / "risk.csv"), task=task)
        rows = pd.read_csv(path, dtype={"kind": str, "actual_kind": str})
    return rows[(rows["kind_rank"] == 1) & rows["actual"].notna()]


def _judged(name: str, labels: pd.Series, kinds: pd.Series, answers: Answers) -> dict[str, object]:
    is_positive = labels.to_numpy() == 1
    true_kinds, found_kinds = kinds.to_numpy(object)[is_positive], np.asarray(answers.kinds, object)[is_positive]
    return {
        "model": name,
        "moments": len(labels),
        "positive": int(is_positive.sum()),
        "Brier score": brier_score_loss(is_positive, answers.probabilities),
        "average precision": average_precision_score(is_positive, answers.probabilities),
        "precision": precision_score(is_positive, answers.is_flagged, zero_division=np.nan),
        "recall": recall_score(is_positive, answers.is_flagged),
        "weighted precision of kinds": precision_score(true_kinds, found_kinds, average="weighted", zero_division=0),
    }


def main() -> None:
    protocols = {"telemetry": telemetry, "steps": steps}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=protocols)
    parser.add_argument("--model", choices=family_names(Use.CLASSIFIER), default=family_names(Use.CLASSIFIER)[0])
    parser.add_argument("--dialect", choices=DIALECTS, default="sqlite")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    for name in [options.only] if options.only else protocols:
        with throwaway_database(options.dialect) as url, Database(url) as database:
            print(f"\n{name}")
            print_table(protocols[name](database, options.folder, options.model, options.validation))


if __name__ == "__main__":
    main()
